"""From submitted notebooks to marks."""

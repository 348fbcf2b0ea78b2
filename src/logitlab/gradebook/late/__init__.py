"""Due times, extensions and late penalties."""

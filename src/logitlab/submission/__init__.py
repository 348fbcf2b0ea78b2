"""From the files that a student handed in to a rebuilt notebook."""

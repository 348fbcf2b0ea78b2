"""Bringing a newer release's lessons into a course, and keeping the instructor's edits."""

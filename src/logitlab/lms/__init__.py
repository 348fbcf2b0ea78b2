"""Rosters, downloads and uploads: Canvas, Moodle and Gradescope."""

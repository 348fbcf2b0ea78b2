"""Errors, files, sheets, the console, parallel work and times."""

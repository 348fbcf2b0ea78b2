"""Shared builders of courses, classes and downloads."""

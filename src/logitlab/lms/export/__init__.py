"""Marks and feedback, in the form that an LMS takes."""

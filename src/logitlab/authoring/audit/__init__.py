"""Measuring the hidden tests against answers whose worth is known."""

"""Cells, outputs, masters, and what a piece of code defines and reads."""

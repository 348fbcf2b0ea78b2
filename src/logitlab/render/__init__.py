"""Cells, Markdown and pictures as safe HTML."""

"""Confined processes that run a student's code, and the trusted end that drives them."""

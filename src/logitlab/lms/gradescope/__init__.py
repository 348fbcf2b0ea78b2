"""The same runner and tests, inside a Gradescope autograder."""

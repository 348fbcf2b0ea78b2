"""The page on which people mark, served by Jupyter or written as a file for each marker."""

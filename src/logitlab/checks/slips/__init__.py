"""Finding the faulty line of an answer, by trying small edits of its own code."""

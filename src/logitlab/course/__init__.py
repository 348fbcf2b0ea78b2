"""The nouns: a course, an assignment, a submission, its record and its receipt."""

"""The questions that people mark, and what each student wrote for them."""

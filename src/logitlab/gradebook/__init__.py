"""The marks of a class in nbgrader's gradebook. `store` writes them, and `status` judges them."""

"""Starting a course, and building, auditing and upgrading its assignments."""

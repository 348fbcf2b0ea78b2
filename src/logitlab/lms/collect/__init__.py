"""Filing an LMS download under submitted/."""

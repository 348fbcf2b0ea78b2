"""What people read: feedback, the report and the marking page."""

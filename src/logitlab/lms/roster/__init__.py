"""Lists of students: a Canvas gradebook, a Moodle worksheet, or a plain CSV file."""

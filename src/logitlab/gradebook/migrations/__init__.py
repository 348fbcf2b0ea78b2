"""Opening what older versions of logitlab, or nbgrader alone, stored. Start at `schema`."""

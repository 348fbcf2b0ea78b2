"""Evidence of copying, for a person to judge. It changes no mark and reaches no student."""

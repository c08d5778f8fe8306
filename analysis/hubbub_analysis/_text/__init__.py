"""Finding and counting the strings of a text metric."""

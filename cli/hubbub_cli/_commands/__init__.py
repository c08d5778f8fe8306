"""One file for each command: it parses, calls and formats."""

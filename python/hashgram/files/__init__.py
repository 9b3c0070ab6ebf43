"""Local and remote files: looking at them, listing them, and reading and writing them safely."""

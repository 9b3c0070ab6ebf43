"""The corpus index: building one, querying it, and a language model on top of it."""

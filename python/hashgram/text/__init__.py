"""Files, columns and iterables of text, as batches of sentences for the core."""

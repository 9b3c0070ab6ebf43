"""Bytes to lines, sentences to batches, and raw text to tokens."""

"""Subword tokenizers. Their libraries decide how text is split, and the core remembers it."""

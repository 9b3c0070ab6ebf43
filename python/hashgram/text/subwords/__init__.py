"""Subword tokenizers. The core runs the common kinds itself, and their libraries run the rest."""

"""The files that hold models and counts."""

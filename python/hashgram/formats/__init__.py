"""File formats of models and of rows. registry.py lists them all."""

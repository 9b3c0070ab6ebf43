"""Scoring and filtering files of documents, row by row."""

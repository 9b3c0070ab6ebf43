"""Scoring blocks of documents, judging them by their scores, and writing them again."""

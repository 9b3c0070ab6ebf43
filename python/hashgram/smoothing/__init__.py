"""Smoothing methods, and learning their parameters."""

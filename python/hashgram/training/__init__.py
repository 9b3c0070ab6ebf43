"""Corpus to table: the stages of a build, run on threads or on a cluster."""

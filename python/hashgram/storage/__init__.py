"""The names by which a model that was pickled under version 0.2.0 is opened."""

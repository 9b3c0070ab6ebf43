"""The objects that users query."""

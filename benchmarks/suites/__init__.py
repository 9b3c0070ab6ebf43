"""Each module has a `run(workspace)` that prints its tables."""

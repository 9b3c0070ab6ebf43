"""From a corpus to a model or to counts, on threads or on a cluster."""

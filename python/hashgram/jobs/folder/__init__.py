"""An output folder, which mirrors the inputs and keeps the promises in docs/filtering.md.

destination.py has the steps of a run. survey.py finds what the folder holds, from the manifests
that earlier runs left. tenancy.py keeps other jobs out and clears the way. shard.py writes a shard.
"""

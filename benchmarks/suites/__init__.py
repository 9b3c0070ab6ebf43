"""Each module has a `run(workspace)` that fills its tables, through `results.table` and `row`.

A module may also have `run_on(workspace, corpus)`, for each corpus given by --corpus, and `CASES`,
the names that --only can pick.
"""

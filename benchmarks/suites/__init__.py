"""Each module is a suite, whose `run(workspace)` fills tables through `results.table` and `row`.

A suite imports no other suite. Any other function that takes just the workspace is a part, which
can be run alone. A `run_on(workspace, corpus)` is called for each corpus given by --corpus.
Whatever is timed as a process of its own is a file in benchmarks/programs.
"""

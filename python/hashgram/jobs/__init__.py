"""`score_files`, `filter_files` and `select_files`: jobs over files, and over folders of shards."""

"""Jobs, which score the rows of files and write those that pass. engine.py has their steps."""

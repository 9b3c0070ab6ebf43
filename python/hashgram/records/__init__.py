"""Files of rows, such as plain text, JSON Lines, CSV and Parquet: their readers and writers."""

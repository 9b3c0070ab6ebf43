"""A corpus in any of its forms, as blocks of sentences."""

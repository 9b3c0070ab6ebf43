"""The words that have a special meaning."""

START = "<s>"
END = "</s>"
UNKNOWN = "<unk>"
SPACE = "▁"  # stands for a space inside a token
WHITESPACE = " \t\n\v\f\r"

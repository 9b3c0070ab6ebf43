"""The words that have a special meaning."""

START = "<s>"
END = "</s>"
UNKNOWN = "<unk>"
SPACE = "▁"  # stands for a space inside a token
WHITESPACE = " \t\n\v\f\r"
# How whitespace is spelled inside a token.
WHITESPACE_NAMES = {ord(c): f"<0x{ord(c):02X}>" for c in WHITESPACE} | {ord(" "): SPACE}

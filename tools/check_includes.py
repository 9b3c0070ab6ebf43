"""Check that each C++ folder includes only the layers beneath it, and nothing private to table/."""

import re
import sys
from pathlib import Path

# From the bottom up. Folders on the same line may not include each other.
LAYERS = """
    platform
    text
    vocab records
    model subword
    table smooth shuffle ctc
    query corpus
    stages index
    train import
    prune compact arpa kenlm cache
    merge
    bindings
"""
PUBLIC_IN_TABLE = "children finder listing ngram_index predictor scorer spec table writer"

height = {name: n for n, line in enumerate(LAYERS.splitlines()) for name in line.split()}
faults = []
for path in sorted((Path(__file__).parents[1] / "cpp").glob("*/*pp")):
    own = path.parent.name
    for folder, name in re.findall(r'#include "(\w+)/(\w+)\.hpp"', path.read_text("utf-8")):
        private = folder == "table" and name not in PUBLIC_IN_TABLE.split()
        if folder != own and (private or height[folder] >= height[own]):
            faults.append(f"cpp/{own}/{path.name} may not include {folder}/{name}.hpp")
        if private and own == "table" and path.name.removesuffix(".hpp") in PUBLIC_IN_TABLE.split():
            faults.append(f"cpp/table/{path.name} is public, but includes {name}.hpp")
sys.exit("\n".join(faults) or 0)

"""Check that no module of hashgram reaches another in a way that import-linter cannot see.

It sees import statements, also those in functions and under TYPE_CHECKING. So a module that is
named in a string must be imported by a statement too.
"""

import ast
import re
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "python" / "hashgram"
# These find a module by a name that they are given, or by their table of the modules below them.
MAY_IMPORT_BY_NAME = {"__init__.py", "cli/__init__.py", "runtime/extras.py", "runtime/lazy.py"}


def is_module(name: str) -> bool:
    path = PACKAGE.parent.joinpath(*name.split("."))
    return any(path.with_suffix(suffix).exists() for suffix in ("", ".py", ".pyi"))


def faults_in(name: str, source: str) -> list[str]:
    imported, named, faults = set(), set(), []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=aliases):
                imported |= {alias.name for alias in aliases}
            case ast.ImportFrom(module=module, names=aliases):
                members = {f"{module}.{alias.name}" for alias in aliases}
                imported |= members
                if module != "hashgram" or not all(
                    map(is_module, members - {"hashgram.__version__"})
                ):
                    imported.add(module)
            case ast.Constant(value=str(text)) if re.fullmatch(r"hashgram(\.\w+)+(:\w+)?", text):
                named.add(text.partition(":")[0])
            case ast.Name(id=function) | ast.Attribute(attr=function):
                if function in ("import_module", "__import__") and name not in MAY_IMPORT_BY_NAME:
                    faults.append(f"calls {function}")
    if "hashgram" in imported and not name.startswith("cli/"):
        faults.append("imports the whole package, which leads to every layer")
    faults += [f"names {each} only in a string" for each in filter(is_module, named - imported)]
    return [f"python/hashgram/{name} {fault}" for fault in faults]


if __name__ == "__main__":
    sources = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    found = [faults_in(name, path.read_text("utf-8")) for name, path in sorted(sources.items())]
    sys.exit("\n".join(fault for faults in found for fault in faults) or 0)

"""Runs the examples in the README and the manual."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import prose, write_lines

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text()], ids=lambda page: page.name
)
def test_examples(page, tmp_path):
    """Blocks with prompts must print what they show. The others run together, as one program."""
    train, test = prose()
    for name, lines in {
        "corpus.txt": train,
        "valid.txt": test[::2],
        "test.txt": test[1::2],
    }.items():
        write_lines(tmp_path / name, lines)
    write_lines(tmp_path / "documents.jsonl", (json.dumps({"text": line}) for line in test))
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text())
    sessions = "\n".join(block for block in blocks if block.startswith(">>>"))
    (tmp_path / "sessions.txt").write_text(sessions)
    (tmp_path / "program.py").write_text("\n".join(b for b in blocks if not b.startswith(">>>")))
    for arguments in (
        ["program.py"],
        ["-m", "doctest", "-o", "NORMALIZE_WHITESPACE", "sessions.txt"],
    ):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()


def test_the_demo():
    output = subprocess.check_output([sys.executable, ROOT / "examples" / "demo.py"], text=True)
    fluent, scrambled = map(float, re.findall(r"(?m)^ +(-[\d.]+)  ", output))
    assert fluent > scrambled

"""Writes docs/reference, or the folder that is named, from the envpull that this Python imports."""

import sys
from pathlib import Path

import commands
import docstrings
import rustdoc

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    "commands.md": ("the command's `--help`", commands.page),
    "python.md": ("the docstrings", lambda: docstrings.page(ROOT / "python")),
    "environments.md": ("the doc comments of envpull-envs", lambda: rustdoc.environments(ROOT)),
    "rust.md": ("the doc comments in src", lambda: rustdoc.library(ROOT)),
}

folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs/reference"
for name, (origin, page) in PAGES.items():
    notice = f"<!-- scripts/reference writes this page from {origin}. Edit it there. -->"
    (folder / name).write_text("\n\n".join([notice, *filter(None, page())]) + "\n", "utf-8")

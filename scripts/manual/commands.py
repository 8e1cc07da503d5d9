"""The command's help as Markdown.

Help is made of blocks between blank lines. One that begins with `Heading:` has an indented body:
commands under `Examples:`, and otherwise prose, a list, or rows of a term and its meaning with two
spaces or more between them. A row goes on in the lines that are indented further.
"""

from __future__ import annotations

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator

# The console script, which starts in a fraction of the time that `python -m envpull` takes.
COMMAND = "import sys, _envpull_command; sys.exit(_envpull_command.main())"


def page() -> Iterator[str]:
    yield "# The command"
    yield from _command([])


def _command(words: list[str]) -> Iterator[str]:
    run = [sys.executable, "-c", COMMAND, *words, "--help"]
    text = re.sub(r"(?m)^ +$", "", subprocess.check_output(run, encoding="utf-8"))
    if words:
        yield f"{'#' * (1 + len(words))} envpull {' '.join(words)}"
    below: list[str] = []
    # clap parts its options by blank lines, and the paragraphs of each.
    for block in re.split(r"\n\n(?! +(?:-[-\w]|[<\[])| {10})", text.strip()):
        heading, _, body = block.partition("\n")
        if heading.startswith("Usage: "):
            yield f"```text\n{block.removeprefix('Usage: ')}\n```"
        elif not (heading.endswith(":") and body.startswith("  ")):
            yield _body(block) if block.startswith("  ") else _sentence(block)
        elif heading == "Examples:":
            yield f"```sh\n{textwrap.dedent(body)}\n```"
        elif heading == "Commands:":
            rows = [row for row in _rows(body) if row[0] != "help"]
            below = [name for name, _ in rows]
            anchor = "-".join(["#envpull", *words])
            yield _table("Command", [(f"[`{it}`]({anchor}-{it})", does) for it, does in rows])
        elif re.match(r" +(-[-\w]|[<\[])", body):
            rows = [(f"`{term}`", about) for term, about in _rows(body) if _is_own(term)]
            if rows and not (words and heading == "Global options:"):
                yield _table(heading[:-1], rows)
        else:
            yield f"### {heading[:-1]}"
            yield _body(body)
    for name in below:
        yield from _command([*words, name])


def _is_own(option: str) -> bool:
    return option != "-h, --help"


def _sentence(text: str) -> str:
    """clap drops the full stop of a summary."""
    return text if text.endswith((".", ":")) else f"{text}."


def _body(body: str) -> str:
    if re.match(r"  \S.*\S  +\S", body):
        return "\n".join(f"- {_term(term)}: {about}" for term, about in _rows(body))
    return textwrap.dedent(body)


def _term(term: str) -> str:
    return term if term.startswith("`") else f"*{term}*"


def _rows(body: str) -> list[tuple[str, str]]:
    rows = re.findall(r"(?m)^ {2,6}(\S.*?)(?:  +|$)((?:.|\n+ {7})*)", body)
    # An option's values stand on lines of their own.
    return [
        (it, " ".join(re.sub(r"\n+ +(- |Possible)", r"<br>\1", about).split()))
        for it, about in rows
    ]


def _table(heading: str, rows: list[tuple[str, str]]) -> str:
    lines = [(heading, "Meaning"), ("---", "---"), *rows]
    return "\n".join("| {} | {} |".format(*(it.replace("|", r"\|") for it in row)) for row in lines)

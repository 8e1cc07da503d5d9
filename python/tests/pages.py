"""Follows a page of the manual as a reader would, in one shell.

| Block | What happens |
|---|---|
| `sh` | It runs. |
| `console` | Each `$ ` line runs, and must print the lines below it, in order, among others. |
| `python` | It runs after the page's earlier ones, or with `title="NAME"` is saved as that file. |

In what is printed, `...` stands for anything. A command must fail if and only if an error is shown.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from support import ROOT

BLOCK = re.compile(r'(?ms)^```(\w+)(?: title="(.*?)")?\n(.*?)^```$')


def steps(text):
    """Each command of a page, and the lines that it is shown to print."""
    program = ""
    for language, title, body in BLOCK.findall(text):
        if title:
            yield f"printf %s {shlex.quote(body)} > {title}", []
        elif language == "python":
            program += body
            yield f"python -c {shlex.quote(program)}", []
        elif language == "sh":
            yield from ((line, []) for line in body.splitlines() if line)
        elif language == "console":
            for step in re.split(r"(?m)^\$ ", body)[1:]:
                command, *shown = step.splitlines()
                yield command, shown


def follow(page, folder, stand_ins, env):
    """Gives each command with its output. `stand_ins` replaces text that cannot run in a test."""
    text = (ROOT / page).read_text()
    for shown, local in stand_ins.items():
        assert shown in text, f"{page} no longer has {shown}"
        text = text.replace(shown, local)
    todo = list(steps(text))
    script = ["exec 2>&1", "set -o pipefail"]
    for command, shown in todo:
        expected = int(any(line.startswith("error[") for line in shown))
        script += [command, f'test $? = {expected} || exit 1; printf "\\0"']
    path = f"{Path(sys.executable).parent}:{env['PATH']}"
    done = subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=folder,
        env={**env, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        timeout=900,
    )
    *outputs, last = done.stdout.split("\0")
    assert done.returncode == 0, f"$ {todo[len(outputs)][0]}\n{last}"
    for (command, shown), output in zip(todo, outputs):
        printed = iter(output.splitlines())
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, it) for it in printed), (
                f"{line}\n$ {command}\n{output}"
            )
    return [(command, output) for (command, _), output in zip(todo, outputs)]

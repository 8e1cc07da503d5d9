"""Builds and installs what a comparison runs, once."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "target" / "benches"

_prebuilt: dict[str, Path] = {}


def use_prebuilt(**files: Path | None) -> None:
    _prebuilt.update({name: path.resolve(strict=True) for name, path in files.items() if path})


def output(*command: object, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> str:
    """Runs a command that must succeed, with `env` added to its environment, and returns stdout."""
    words = [str(word) for word in command]
    variables = {**os.environ, **(env or {})}
    done = subprocess.run(words, env=variables, cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


@functools.cache
def _tools() -> Path:
    folder = CACHE / "tools"
    if not (folder / "bin" / "maturin").exists():
        output(sys.executable, "-m", "venv", "--clear", folder)
        output(folder / "bin" / "pip", "install", "uv", "maturin")
    return folder / "bin"


def uv() -> Path:
    """The uv program."""
    return _tools() / "uv"


@functools.cache
def binary() -> Path:
    """The `envpull` command, built in release mode."""
    if "binary" in _prebuilt:
        return _prebuilt["binary"]
    print("building envpull", file=sys.stderr)
    lines = output("cargo", "build", "--release", "--bin=envpull", "--message-format=json")
    built = (json.loads(line).get("executable") for line in lines.splitlines())
    return Path(next(filter(None, built)))


@functools.cache
def wheel() -> Path:
    """The Python package, built in release mode."""
    if "wheel" in _prebuilt:
        return _prebuilt["wheel"]
    print("building the wheel", file=sys.stderr)
    folder = CACHE / "wheel"
    shutil.rmtree(folder, ignore_errors=True)
    output(_tools() / "maturin", "build", "--release", "--out", folder)
    return next(folder.glob("*.whl"))


@functools.cache
def venv(name: str, *requirements: str, envpull: bool = False) -> Path:
    """The Python of a virtual environment with these packages and, if asked, this tree's wheel."""
    folder = CACHE / "venvs" / name
    python = folder / "bin" / "python"
    if not python.exists():
        output(uv(), "venv", "--python", sys.executable, folder)
    ours = ["--reinstall-package=envpull", wheel()] if envpull else []
    output(uv(), "pip", "install", "--python", python, *requirements, *ours)
    return python


@contextlib.contextmanager
def fresh_home() -> Iterator[Path]:
    """Points every program that is started meanwhile at an empty store, in the folder it yields."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="envpull-bench-") as folder:
        os.environ["ENVPULL_HOME"] = str(Path(folder) / "home")
        os.environ.pop("ENVPULL_PROJECT", None)
        try:
            yield Path(folder)
        finally:
            os.environ.clear()
            os.environ.update(before)

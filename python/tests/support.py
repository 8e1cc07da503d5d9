"""Runs code in other processes, and on other versions of Python and its packages."""

import functools
import hashlib
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "target" / "python-tests"


def run(*command, env=None, cwd=None, timeout=600):
    """The stdout of a command that must succeed."""
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def script(source, *arguments, python=sys.executable, **options):
    """The stdout of Python source, run in a process of its own."""
    return run(python, "-c", textwrap.dedent(source), *arguments, **options)


def missing(what):
    """Skips on a laptop, and fails in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def uv(*arguments):
    return run(sys.executable, "-m", "uv", *arguments)


def _interpreter(version):
    if version is None:
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for candidate in pyenv.glob(f"versions/{version}.*/bin/python"):
        return candidate
    return shutil.which(f"python{version}") or missing(f"Python {version}")


@functools.cache
def venv_python(*requirements, python=None, then_pip=()):
    """The Python of a cached virtual environment with these packages and the envpull under test.

    `then_pip` is for old releases that only an old pip, named in `requirements`, can read.
    """
    import envpull

    name = hashlib.sha256(repr((requirements, python or sys.version, then_pip)).encode())
    folder = CACHE / name.hexdigest()[:16]
    program = folder / "bin" / "python"
    if not (folder / "ready").exists():
        uv("venv", "--clear", "--python", _interpreter(python), folder)
        uv("pip", "install", "--python", program, *requirements)
        if then_pip:
            run(program, "-m", "pip", "install", "--no-build-isolation", "--no-deps", *then_pip)
        (folder / "ready").touch()
    # One abi3 module serves every Python, so the package is lent rather than built again.
    link = next(folder.glob("lib/*/site-packages")) / "envpull"
    link.unlink(missing_ok=True)
    link.symlink_to(Path(envpull.__file__).parent)
    return program


def run_tests(python, *files):
    """Runs some of these tests on another Python, and returns pytest's report."""
    paths = [Path(__file__).parent / file for file in files]
    return run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *paths, cwd=ROOT)

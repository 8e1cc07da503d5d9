"""Reads a package's files with Python's own parsers, and runs none of them."""

import ast
import configparser
import contextlib
import email.parser
import importlib.util
import io
import json
import os
import re
import sys
import tokenize
import warnings
import zipfile
from typing import Any, Dict, Iterable, Iterator, List, Optional, Set

# A syntax tree takes a hundred times the memory of its text. What lies beyond this is data.
MAX_SOURCE_BYTES = 2 << 20
MAX_METADATA_BYTES = 16 << 20
ENTRY = re.compile(r"[\w.]+:\w+", re.ASCII)
UNPARSED = (SyntaxError, ValueError, RecursionError, MemoryError)


def metadata(path: str) -> Dict[str, Any]:
    """Of a wheel, or of a `.dist-info` folder."""
    if os.path.isdir(path):
        with open(os.path.join(path, "METADATA"), "rb") as file:
            content = file.read(MAX_METADATA_BYTES)
    else:
        with zipfile.ZipFile(path) as wheel:
            names = [it for it in wheel.namelist() if it.endswith(".dist-info/METADATA")]
            with wheel.open(min(names, key=lambda name: name.count("/"))) as member:
                content = member.read(MAX_METADATA_BYTES)
    header = email.parser.HeaderParser().parsestr(content.decode("utf-8", "replace"))

    def fields(key: str) -> List[str]:
        return [" ".join(value.split()) for value in header.get_all(key, [])]

    return {
        "name": fields("Name")[0],
        "version": fields("Version")[0],
        "requires-python": ",".join(fields("Requires-Python")),
        "requires-dist": fields("Requires-Dist"),
        "provides-extra": fields("Provides-Extra"),
    }


def statements(text: str) -> Iterator[ast.AST]:
    """Each logical line that parses alone, in a file that is written for another Python."""
    words: List[str] = []
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.NEWLINE:
                line = " ".join(words)
                words = []
                with contextlib.suppress(*UNPARSED):
                    yield ast.parse(line + " pass" if line.endswith(":") else line)
            elif token.type != tokenize.COMMENT and token.string.strip():
                words.append(token.string)


def nodes(path: str) -> List[ast.AST]:
    try:
        with open(path.encode(), "rb") as file:
            content = file.read(MAX_SOURCE_BYTES)
    except OSError:
        return []
    try:
        trees: List[ast.AST] = [ast.parse(content)]
    except UNPARSED:
        trees = list(statements(content.decode("utf-8-sig", "replace") + "\n"))
    return [node for tree in trees for node in ast.walk(tree)]


def text_of(node: Optional[ast.AST]) -> Optional[str]:
    field = {"Constant": "value", "Str": "s"}.get(type(node).__name__)
    value = getattr(node, field) if field else None
    return value if isinstance(value, str) else None


def name_of(node: ast.AST) -> str:
    """The last name in `a`, `a.b`, `a.b[c]` or `a=…`."""
    if isinstance(node, ast.Subscript):
        return name_of(node.value)
    return (
        getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", "") or ""
    )


def imported(found: Iterable[ast.AST]) -> Set[str]:
    """The top-level modules that these statements import."""
    names = []
    for node in found:
        if isinstance(node, ast.Import):
            names += [it.name for it in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.append(node.module or "")
    return {name.split(".")[0] for name in names}


def is_foreign(module: str, path: str) -> bool:
    """Whether it is neither Python's own nor beside the file at `path`."""
    beside = os.path.join(os.path.dirname(path), module)
    is_here = module in sys.modules or os.path.exists(beside) or os.path.exists(beside + ".py")
    return not is_here and importlib.util.find_spec(module) is None


def path_parts(text: str) -> List[str]:
    """The parts of what may be a relative path. A folder comes with and without its slash."""
    parts = [] if re.search(r"\s|://", text) else text.split("/")
    return parts + [part + "/" for part in parts[:-1]]


def source(path: str, names: List[str]) -> Dict[str, Any]:
    found = nodes(path)
    texts = set(filter(None, map(text_of, found)))
    texts.update([part for text in texts for part in path_parts(text)])
    outermost = [node for node in found if getattr(node, "col_offset", None) == 0]
    calls = {name_of(node.func) for node in found if isinstance(node, ast.Call)}
    bases = [base for node in found if isinstance(node, ast.ClassDef) for base in node.bases]
    functions = [node for node in found if isinstance(node, ast.FunctionDef)]
    # LeRobot's EnvHub gives its environments through this function.
    is_hub = os.path.basename(path) == "env.py" and any(it.name == "make_env" for it in functions)
    return {
        "imports": sorted(imported(found)),
        "needs": sorted(name for name in imported(outermost) if is_foreign(name, path)),
        "registers": is_hub
        or (
            any(name.endswith("register") for name in calls)
            and ("entry_point" in texts or "entry_point" in map(name_of, found))
        ),
        "defines-env": any(name_of(base).endswith("Env") for base in bases),
        "entry-modules": [re.split("[.:]", it)[0] for it in texts if ENTRY.fullmatch(it)],
        "named": [name for name in names if name in texts],
    }


def sources(request: Dict[str, List[str]]) -> List[Dict[str, Any]]:
    return [source(path, request["names"]) for path in request["files"]]


def setting(name: str) -> List[str]:
    """The texts that setup.py or setup.cfg gives for an option, where they are plainly written."""
    found = nodes("setup.py")
    assignments = [node for node in found if isinstance(node, ast.Assign)]
    assigned = {name_of(target): node.value for node in assignments for target in node.targets}
    given = {node.arg: node.value for node in found if isinstance(node, ast.keyword)}
    for node in found:
        if isinstance(node, ast.Dict):
            given.update(zip(map(text_of, node.keys), node.values))
    value = given.get(name)
    value = assigned.get(value.id) if isinstance(value, ast.Name) else value
    texts = list(filter(None, map(text_of, getattr(value, "elts", [value]))))
    settings = configparser.ConfigParser(interpolation=None)
    # The build says what is wrong with such a file.
    with contextlib.suppress(configparser.Error, ValueError):
        settings.read("setup.cfg", encoding="utf-8-sig")
    lines = "\n".join(texts or [settings.get("options", name, fallback="")]).splitlines()
    return [line.strip() for line in lines if line.strip()]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with open(sys.argv[2], encoding="utf-8") as question:
        json.dump(globals()[sys.argv[1]](json.load(question)), sys.stdout)

"""Runs source that was written for Python 2, with that language's syntax and arithmetic."""

import ast
import decimal
import functools
import glob
import importlib
import importlib.util
import operator
import os
import re
import sys
from types import CodeType
from typing import Any, Dict, Iterable, Optional

import numpy as np

FIXES = ["print", "except", "raise", "exec", "ne", "numliterals", "has_key", "xrange", "repr"]
# Only a file with one of these is worth compiling, to see whether Python 3 refuses it.
SUSPECT = re.compile(
    rb"(^|[:;])\s*(print\s+[^\s(=]|print['\"]|exec\s+['\"\w]|raise\s+\w+\s*,|except\s[^:(]*,)"
    rb"|<>|(?<![\w.])(0\d+|\d+L)\b|\bur['\"]",
    re.M,
)


def translated(source: bytes, path: str) -> bytes:
    """The source in Python 3's syntax, or unchanged if it is not Python 2 either."""
    try:
        refactor = importlib.import_module("lib2to3.refactor")
        tool = refactor.RefactoringTool(["lib2to3.fixes.fix_" + name for name in FIXES])
        text = source.decode("latin-1").replace("\r\n", "\n").expandtabs(8) + "\n"
        return str(tool.refactor_string(text, path)).encode("latin-1")
    except Exception:
        return source


def parsed(source: bytes) -> Optional[ast.Module]:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


@functools.lru_cache(None)
def is_proven(top: str) -> bool:
    """Whether the package with this top-level module can only have run on Python 2."""
    sources = sources_of(top)
    suspects = [path for path, source in sources.items() if SUSPECT.search(source)]
    is_by_syntax = any(
        parsed(sources[path]) is None and is_used(path, sources) for path in suspects
    )
    if not (is_by_syntax or is_declared(top)):
        return False
    trees = filter(None, map(parsed, sources.values()))
    return not any(is_python_3(node) for tree in trees for node in ast.walk(tree))


def sources_of(top: str) -> Dict[str, bytes]:
    spec = importlib.util.find_spec(top)
    roots = spec.submodule_search_locations if spec else []
    paths = [str(spec.origin)] if spec and roots is None else []
    for root in roots or ():
        paths += glob.glob(os.path.join(glob.escape(root), "**", "*.py"), recursive=True)
    sources = {}
    for path in paths:
        with open(path, "rb") as file:
            sources[path] = file.read()
    return sources


def is_used(path: str, sources: Dict[str, bytes]) -> bool:
    """A stray script says nothing about the package around it."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    if name == "__init__":
        if all(other.startswith(os.path.join(folder, "")) for other in sources):
            return True
        name = os.path.basename(folder)
    word = re.escape(os.fsencode(name))
    mention = re.compile(rb"^\s*(from|import)\b.*\b%s\b|\b%s:\w+['\"]" % (word, word), re.M)
    others = [source for other, source in sources.items() if other != path]
    return not others or any(map(mention.search, others))


def is_declared(top: str) -> bool:
    """Whether the distribution's classifiers name Python 2 and not Python 3."""
    for folder in filter(None, sys.path):
        for record in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "RECORD")):
            with open(record, "rb") as file:
                if not re.search(rb"^%s(/|\.py,)" % re.escape(top.encode()), file.read(), re.M):
                    continue
            with open(os.path.join(os.path.dirname(record), "METADATA"), "rb") as file:
                named = re.findall(rb"^Classifier: [^:]*:: Python :: (\d)", file.read(), re.M)
            return set(named) == {b"2"}
    return False


def is_python_3(node: ast.AST) -> bool:
    is_bare_super = isinstance(node, ast.Call) and getattr(node.func, "id", None) == "super"
    return (
        isinstance(node, (ast.JoinedStr, ast.AnnAssign, ast.Nonlocal, ast.YieldFrom, ast.MatMult))
        or any(getattr(node, field, None) for field in ("annotation", "returns", "kwonlyargs"))
        or (is_bare_super and not getattr(node, "args", None))
    )


def compiled(source: bytes, path: str) -> CodeType:
    """Source in Python 3's syntax, compiled to divide and round as Python 2 did."""
    tree = ast.parse(source, path)
    tree = Arithmetic(list(ast.walk(tree))).visit(tree)
    names = "divide as _python_2_divide, Place as _python_2_place, rounded as _python_2_round"
    futures = [at for at, node in enumerate(tree.body, 1) if is_future(node)]
    at = max(futures, default=int(ast.get_docstring(tree) is not None))
    tree.body[at:at] = ast.parse(f"from {__name__} import {names}").body
    ast.fix_missing_locations(tree)
    return compile(tree, path, "exec", dont_inherit=True)


def is_future(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


class Arithmetic(ast.NodeTransformer):
    def __init__(self, nodes: Iterable[Any]) -> None:
        self.divides = self.rounds = True
        for node in nodes:
            if is_future(node):
                self.divides &= all(alias.name != "division" for alias in node.names)
            names = [getattr(node, field, None) for field in ("name", "asname", "arg")]
            is_stored = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            self.rounds &= "round" not in names and not (is_stored and node.id == "round")

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Name("_python_2_round", node.ctx) if self.rounds and node.id == "round" else node

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        self.generic_visit(node)
        is_division = self.divides and isinstance(node.op, ast.Div)
        return call("_python_2_divide", node.left, node.right) if is_division else node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if not (self.divides and isinstance(node.op, ast.Div)):
            return node
        if not isinstance(node.target, ast.Name):
            node.target.value = call("_python_2_place", node.target.value)
            return node
        dividend, in_place = ast.Name(node.target.id, ast.Load()), ast.parse("1", mode="eval").body
        divided = call("_python_2_divide", dividend, node.value, in_place)
        return ast.copy_location(ast.Assign([node.target], divided), node)


def call(name: str, *args: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(args), []), args[0])


def is_whole(number: Any) -> bool:
    if isinstance(number, (list, tuple)):
        number = np.asarray(number)
    is_numpy = isinstance(number, (np.ndarray, np.generic))
    return isinstance(number, int) or (is_numpy and number.dtype.kind in "biu")


def divide(dividend: Any, divisor: Any, in_place: bool = False) -> Any:
    if hasattr(dividend, "__div__") and not hasattr(dividend, "__truediv__"):
        return dividend.__div__(divisor)
    name = "floordiv" if is_whole(dividend) and is_whole(divisor) else "truediv"
    return getattr(operator, "i" + name if in_place else name)(dividend, divisor)


class Dividend:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __itruediv__(self, divisor: Any) -> Any:
        return divide(self.value, divisor, in_place=True)


class Place:
    """Stands for `holder` in `holder.name /= x` and `holder[key] /= x`."""

    def __init__(self, holder: Any) -> None:
        object.__setattr__(self, "holder", holder)

    def __getattribute__(self, name: str) -> Dividend:
        return Dividend(getattr(object.__getattribute__(self, "holder"), name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(object.__getattribute__(self, "holder"), name, value)

    def __getitem__(self, key: Any) -> Dividend:
        return Dividend(object.__getattribute__(self, "holder")[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        object.__getattribute__(self, "holder")[key] = value


def rounded(number: Any, ndigits: int = 0) -> float:
    """A float, with halves away from zero."""
    exact = decimal.Decimal(float(number))
    if not exact.is_finite():
        return float(number)
    unit, context = decimal.Decimal(1).scaleb(-ndigits), decimal.Context(prec=800)
    return float(exact.quantize(unit, decimal.ROUND_HALF_UP, context))

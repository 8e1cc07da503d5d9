"""The Python API as Markdown, read from its source so that no optional package is needed.

Docstrings are Markdown already, but for `Args:`, which becomes a list.
"""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

WIDTH = 96
# Public, though `import *` leaves them out.
UNLISTED = {"envpull": ["list"]}
FIRST = ["make", "make_vec", "make_parallel", "make_aec", "Env", "VectorEnv", "pull", "sync"]
# These have a section of their own, which their subclasses need not repeat.
SHOWN_BASES = ["Sampler"]


class Package:
    def __init__(self, root: Path) -> None:
        self.modules = {
            ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): (
                _with_constants(ast.parse(path.read_text("utf-8")))
            )
            for path in root.glob("envpull/**/*.py")
        }

    def exports(self, module: str) -> list[str]:
        body = self.modules[module].body
        for node in body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
                names = [*ast.literal_eval(node.value), *UNLISTED.get(module, [])]
                rest = sorted(set(names) - set(FIRST), key=lambda it: (it[0].isupper(), it))
                return [name for name in FIRST if name in names] + rest
        return [node.name for node in body if isinstance(node, ast.ClassDef)]

    def find(self, module: str, name: str) -> tuple[str, ast.ClassDef | ast.FunctionDef] | None:
        """Where `name` is defined, if that is in the package and not in another public module."""
        tree = self.modules[module]
        for node in tree.body:
            if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and node.name == name:
                return module, node
        for line in ast.walk(tree):
            if isinstance(line, ast.ImportFrom) and name in [alias.name for alias in line.names]:
                origin = line.module or ""
                is_private = origin in self.modules and "._" in origin
                return self.find(origin, name) if is_private else None
        return None

    def members(self, module: str, node: ast.ClassDef) -> dict[str, tuple[ast.stmt, str]]:
        """Each public member and its docstring, those of private bases included."""
        members: dict[str, tuple[ast.stmt, str]] = {}
        for member, after in zip(node.body, [*node.body[1:], None]):
            if isinstance(member, ast.FunctionDef):
                members.setdefault(member.name, (member, ast.get_docstring(member) or ""))
            elif isinstance(member, ast.AnnAssign):
                text = after.value if isinstance(after, ast.Expr) else None
                about = str(text.value) if isinstance(text, ast.Constant) else ""
                members[ast.unparse(member.target)] = member, about
        for base in node.bases:
            found = self.find(module, ast.unparse(base))
            if found and isinstance(found[1], ast.ClassDef) and found[1].name not in SHOWN_BASES:
                for name, inherited in self.members(found[0], found[1]).items():
                    if inherited[1] or name == "__init__":
                        members.setdefault(name, inherited)
        return members


def _with_constants(tree: ast.Module) -> ast.Module:
    """Puts the value of a constant where it is a default, since a reader cannot look it up."""
    values = {
        ast.unparse(it.targets[0]): it.value for it in tree.body if isinstance(it, ast.Assign)
    }
    for given in ast.walk(tree):
        if isinstance(given, ast.arguments):
            given.defaults = [values.get(ast.unparse(it), it) for it in given.defaults]
            given.kw_defaults = [it and values.get(ast.unparse(it), it) for it in given.kw_defaults]
    return tree


def page(root: Path) -> Iterator[str]:
    package = Package(root)
    modules = sorted(name for name in package.modules if "._" not in name)
    yield "# The Python API"
    yield ", ".join(f"[`{name}`](#{name.replace('.', '')})" for name in modules)
    for module in modules:
        yield f"## {module}"
        yield _markdown(ast.get_docstring(package.modules[module]) or "")
        found = {name: package.find(module, name) for name in package.exports(module)}
        shown = {name: it for name, it in found.items() if it}
        if module == "envpull.errors":
            yield _errors([it for _, it in shown.values() if isinstance(it, ast.ClassDef)])
            shown = {"Error": shown["Error"]}
        elif len(shown) > 3:
            yield ", ".join(f"[`{it}`](#{(module + it).replace('.', '').lower()})" for it in shown)
        for name, (home, node) in shown.items():
            yield f"### {module}.{name}"
            about = ast.get_docstring(node)
            if not about:
                raise SystemExit(f"{module}.{name} has no docstring")
            members = package.members(home, node) if isinstance(node, ast.ClassDef) else {}
            call = members.get("__init__", (node, ""))[0]
            if isinstance(call, ast.FunctionDef):
                yield f"```python\n{_signature(name, call)}\n```"
            yield _markdown(about)
            yield "\n".join(filter(None, (_member(key, *it) for key, it in members.items())))


def _errors(classes: list[ast.ClassDef]) -> str:
    rows = ["| Class | Derives from | Kinds | When |", "|---|---|---|---|"]
    for node in classes[1:]:
        [kinds] = [ast.literal_eval(it.value) for it in node.body if isinstance(it, ast.Assign)]
        cells = [[node.name], [ast.unparse(base) for base in node.bases], kinds.split()]
        code = [", ".join(f"`{name}`" for name in cell) for cell in cells]
        rows.append(f"| {' | '.join(code)} | {ast.get_docstring(node)} |")
    return "\n".join(rows)


def _member(name: str, node: ast.stmt, about: str) -> str:
    if name.startswith("_") or (isinstance(node, ast.FunctionDef) and not about):
        return ""
    if isinstance(node, ast.AnnAssign):
        name = f"{name}: {ast.unparse(node.annotation).replace('builtins.', '')}"
    elif isinstance(node, ast.FunctionDef):
        is_property = any("property" in ast.unparse(it) for it in node.decorator_list)
        name = name if is_property else f"{name}({', '.join(_parameters(node, typed=False))})"
    return f"- `{name}`{': ' if about else ''}{' '.join(about.split())}"


def _parameters(node: ast.FunctionDef, typed: bool) -> list[str]:
    def show(argument: ast.arg, default: ast.expr | None = None) -> str:
        kind = f": {ast.unparse(argument.annotation)}" if typed and argument.annotation else ""
        value = f"{' = ' if kind else '='}{ast.unparse(default)}" if default else ""
        return argument.arg + kind + value

    given = node.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(positional) - len(given.defaults)), *given.defaults]
    shown = [show(*it) for it in zip(positional, defaults) if it[0].arg not in ("self", "cls")]
    if given.vararg or given.kwonlyargs:
        shown.append(f"*{show(given.vararg) if given.vararg else ''}")
    shown += map(show, given.kwonlyargs, given.kw_defaults)
    return shown + ([f"**{show(given.kwarg)}"] if given.kwarg else [])


def _signature(name: str, node: ast.FunctionDef) -> str:
    parameters = _parameters(node, typed=True)
    gives = ast.unparse(node.returns) if node.returns else "None"
    end = ")" if node.name == "__init__" else f") -> {gives.replace('builtins.', '')}"
    line = f"{name}({', '.join(parameters)}{end}"
    return (
        line
        if len(line) <= WIDTH
        else ",\n    ".join(parameters).join([f"{name}(\n    ", f",\n{end}"])
    )


def _markdown(docstring: str) -> str:
    def listed(section: re.Match[str]) -> str:
        items = re.sub(r"(?m)^(\w+): ", r"- `\1`: ", textwrap.dedent(section[1]))
        return items.replace("\n    ", "\n  ")

    return re.sub(r"(?m)^Args:\n((?: {4}.*\n?)+)", listed, docstring)

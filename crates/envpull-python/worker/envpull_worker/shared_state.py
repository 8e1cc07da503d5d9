"""Reads an environment's source for state that its instances would share in one process.

The search starts at the classes of the environment, its wrappers and what it holds, and follows
names through the package's live modules. A false alarm costs only processes.
What is named as a cache does not count, and state inside a compiled module cannot be seen.
"""

import ast
import contextlib
import dis
import enum
import inspect
import io
import random
import sys
from collections.abc import Iterator
from typing import Any, Dict, Iterable, List, Optional, Set, Tuple

import numpy as np

from . import imports
from .adapters.gym import Player, layers

GENERATORS = (random.Random, np.random.RandomState, getattr(np.random, "Generator", random.Random))
GLOBAL_RANDOM = getattr(random.random, "__self__", None)
MUTATORS = {
    *("append", "appendleft", "extend", "insert", "pop", "popleft", "popitem", "remove", "clear"),
    *(
        "add",
        "discard",
        "update",
        "setdefault",
        "sort",
        "reverse",
        "rotate",
        "fill",
        "put",
        "get_nowait",
    ),
    # Those of a space.
    *("sample", "seed"),
}
TORCH_DRAWS = ("rand", "normal", "bernoulli", "multinomial", "manual_seed")
LIBRARIES = (
    "gym",
    "gymnasium",
    "pettingzoo",
    "builtins",
    "typing",
    "abc",
    __name__.partition(".")[0],
)
CONSTANTS = (type(None), bool, int, float, str, bytes, tuple, frozenset, enum.Enum, np.generic)
UNKNOWN = object()


class Shared(Exception):
    """What was found."""


def find(player: Player) -> Optional[str]:
    """What the environment's instances share, or None."""
    try:
        Search(player).run()
    except Shared as found:
        return str(found)
    return None


class Search:
    def __init__(self, player: Player) -> None:
        self.layers = list(layers(player.env))
        self.has_own_random, self.library = player.has_own_random, player.library
        # A wrapper of another distribution's is read like the package.
        tops = {type(layer).__module__.partition(".")[0] for layer in self.layers}
        self.followed = imports.OWN | (tops - set(LIBRARIES))
        self.waiting: List[Any] = []
        self.met: Set[int] = set()
        self.definitions: Dict[str, Dict[Any, List[ast.AST]]] = {}
        # One live object of each class, whose attributes tell what `self.name` is.
        self.instances: Dict[type, Any] = {}
        self.module_level: Set[int] = set()
        for name, module in list(sys.modules.items()):
            if self.follows(name):
                self.note_module_level(list(vars(module).values()))

    def follows(self, module: object) -> bool:
        top, _, inner = module.partition(".") if isinstance(module, str) else ("", "", "")
        # Where Gymnasium is the package, all of it but its environments is still the library.
        return top in self.followed and (top != "gymnasium" or inner.startswith("envs."))

    def note_module_level(self, things: Iterable[Any], depth: int = 3) -> None:
        for thing in things:
            if isinstance(thing, CONSTANTS) or id(thing) in self.module_level:
                continue
            self.module_level.add(id(thing))
            if depth and inspect.isfunction(thing):
                self.note_module_level(thing.__defaults__ or (), 0)
            elif depth and inspect.isclass(thing) and self.follows(thing.__module__):
                self.note_module_level(list(vars(thing).values()), depth - 1)
            elif depth and type(thing) is dict:
                self.note_module_level(thing.values(), depth - 1)

    def run(self) -> None:
        for layer in self.layers:
            self.meet_instance(layer, 2)
        while self.waiting:
            thing = self.waiting.pop()
            for node in self.source_of(thing):
                Reader(self, thing, node).read()

    def meet_instance(self, thing: Any, depth: int) -> None:
        if inspect.isclass(thing) or inspect.isroutine(thing):
            self.meet(getattr(thing, "__func__", thing))
        elif type(thing) in (list, tuple, dict):
            for item in (
                list(thing.values() if type(thing) is dict else thing)[:64] if depth else ()
            ):
                self.meet_instance(item, depth - 1)
        elif thing is self.layers[0] or any(
            self.follows(it.__module__) for it in type(thing).__mro__
        ):
            for base in type(thing).__mro__:
                self.instances.setdefault(base, thing)
            self.meet(type(thing))
            for item in list(getattr(thing, "__dict__", {}).values()) if depth else ():
                self.meet_instance(item, depth - 1)

    def meet(self, thing: Any) -> None:
        if id(thing) in self.met:
            return
        self.met.add(id(thing))
        if inspect.isclass(thing):
            for base in thing.__mro__[1:]:
                self.meet(base)
        elif hasattr(thing, "__wrapped__"):
            self.meet(thing.__wrapped__)
        is_source = inspect.isclass(thing) or inspect.isfunction(thing)
        if is_source and self.follows(thing.__module__) and thing.__module__ not in self.library:
            self.waiting.append(thing)

    def source_of(self, thing: Any) -> List[ast.AST]:
        """The definitions of that name in its module."""
        name = thing.__module__
        if name not in self.definitions:
            found = self.definitions.setdefault(name, {})
            path = getattr(sys.modules.get(name), "__file__", None) or ""
            if path.endswith(".py"):
                with open(path, "rb") as file:
                    source = file.read()
                try:
                    tree = ast.parse(source)
                except SyntaxError:
                    raise Shared(f"`{name}`, which cannot be read as Python 3") from None
                for qualified, node in definitions(tree, ""):
                    found.setdefault(qualified, []).append(node)
        return self.definitions[name].get(thing.__qualname__.replace("<locals>.", ""), [])


def definitions(node: Any, prefix: str) -> Iterable[Tuple[str, ast.AST]]:
    for field in ("body", "orelse", "handlers", "finalbody"):
        for child in getattr(node, field, ()):
            if isinstance(child, (ast.ClassDef, ast.FunctionDef)):
                yield prefix + child.name, child
                yield from definitions(child, prefix + child.name + ".")
            else:
                yield from definitions(child, prefix)


class Reader:
    """Reads one class or function."""

    def __init__(self, search: Search, thing: Any, node: ast.AST) -> None:
        self.search, self.node = search, node
        self.owner = thing if inspect.isclass(thing) else None
        self.module = sys.modules[thing.__module__]
        self.names: Dict[str, Any] = {}

    def read(self) -> None:
        body = getattr(self.node, "body", []) if self.owner else [self.node]
        for function in body:
            if isinstance(function, ast.FunctionDef):
                nodes = list(ast.walk(function))
                self.bind_names(function, nodes)
                for node in nodes:
                    self.check(node)

    def bind_names(self, function: ast.FunctionDef, nodes: List[ast.AST]) -> None:
        """What the function's own names stand for, as far as can be told."""
        self.names = {}
        for node in nodes:
            if isinstance(node, ast.arg):
                self.names[node.arg] = UNKNOWN
            elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                self.names[node.id] = UNKNOWN
        first = function.args.args[0].arg if function.args.args and self.owner else None
        if first is not None:
            method = vars(self.owner).get(function.name)
            if not isinstance(method, staticmethod):
                is_class = isinstance(method, classmethod)
                self.names[first] = self.owner if is_class else Instance(self.owner)
        for node in nodes:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                self.names.update(self.imported(node))
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                alias = self.resolve(node.value)
                if self.is_shared(alias):
                    self.names[node.targets[0].id] = alias

    def imported(self, node: Any) -> Iterable[Tuple[str, Any]]:
        level = getattr(node, "level", 0)
        package = str(self.module.__package__).rsplit(".", level - 1)[0] if level else None
        for alias in node.names:
            parts = [package, getattr(node, "module", None), alias.name]
            top, *rest = ".".join(filter(None, parts)).split(".")
            if isinstance(node, ast.Import) and not alias.asname:
                rest = []
            found = sys.modules.get(top, UNKNOWN)
            for name in rest:
                found = vars(found).get(name, UNKNOWN) if inspect.ismodule(found) else UNKNOWN
            if found is UNKNOWN and self.search.follows(top) and rest and not self.is_drawing(rest):
                raise Shared(f"`{alias.name}`, which is imported too late to be read")
            yield alias.asname or alias.name.partition(".")[0], found

    def is_drawing(self, names: List[str]) -> bool:
        return any("render" in name.lower() or "view" in name.lower() for name in names)

    def resolve(self, node: ast.AST) -> Any:
        """The live object that an expression names, or UNKNOWN."""
        if isinstance(node, ast.Name):
            return self.names.get(node.id, vars(self.module).get(node.id, UNKNOWN))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "type" and node.args:
            return self.attribute(self.resolve(node.args[0]), "__class__")
        if isinstance(node, ast.Subscript):
            # An item of what is shared is shared.
            whole = self.resolve(node.value)
            return whole if self.is_shared(whole) and not inspect.isclass(whole) else UNKNOWN
        if isinstance(node, ast.Attribute):
            return self.attribute(self.resolve(node.value), node.attr)
        return UNKNOWN

    def attribute(self, thing: Any, name: str) -> Any:
        if isinstance(thing, Instance):
            if name == "__class__":
                return thing.kind
            thing = self.search.instances.get(thing.kind, thing.kind)
        if inspect.ismodule(thing):
            if thing.__name__ == "torch" and name.startswith(TORCH_DRAWS):
                raise Shared("the generator of `torch`")
            # NumPy loads `random` when it is first asked for.
            return np.random if thing is np and name == "random" else vars(thing).get(name, UNKNOWN)
        return UNKNOWN if thing is UNKNOWN else inspect.getattr_static(thing, name, UNKNOWN)

    def is_shared(self, thing: Any) -> bool:
        return id(thing) in self.search.module_level and not inspect.ismodule(thing)

    def check(self, node: ast.AST) -> None:
        if isinstance(node, ast.Global):
            if any(name in self.names and not is_cache(name) for name in node.names):
                raise Shared(f"the global `{node.names[0]}`")
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, (ast.Attribute, ast.Name)):
            self.check_change(node.target)
        elif isinstance(node, ast.Call):
            self.check_call(node)
        for value in passed_on(node):
            modules = [np.random] if self.search.has_own_random else [np.random, random]
            if any(self.resolve(value) is module for module in modules):
                raise Shared("the global generators")
        if isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)):
            if isinstance(node.ctx, ast.Load):
                self.check_use(self.resolve(node))
            elif not isinstance(node, ast.Name) and not is_cache(getattr(node, "attr", "")):
                self.check_change(node.value)

    def check_use(self, thing: Any) -> None:
        source = thing.__self__ if inspect.isroutine(thing) and hasattr(thing, "__self__") else None
        if self.search.has_own_random and (thing is random.seed or source is GLOBAL_RANDOM):
            return
        if thing is random.seed or thing is np.random.seed:
            raise Shared("the global generators")
        if isinstance(source, GENERATORS):
            raise Shared("a generator of a module")
        is_stream = isinstance(thing, (Iterator, *GENERATORS)) and not isinstance(thing, io.IOBase)
        if is_stream and self.is_shared(thing):
            raise Shared(f"a {type(thing).__name__} of a module or class")
        if thing is not UNKNOWN and not isinstance(thing, Instance):
            self.search.meet_instance(thing, 1)

    def check_call(self, call: ast.Call) -> None:
        if getattr(call.func, "id", None) == "setattr" and call.args:
            self.check_change(call.args[0])
        if not isinstance(call.func, ast.Attribute):
            return
        method, thing = call.func.attr, self.resolve(call.func.value)
        if method == "rvs" and all(keyword.arg != "random_state" for keyword in call.keywords):
            raise Shared("the global generator, which SciPy draws from")
        if method == "shuffle" and call.args:
            self.check_change(call.args[0])
        is_code = inspect.isclass(thing) or inspect.ismodule(thing)
        is_singleton = self.search.follows(type(thing).__module__) and changes_itself(thing, method)
        if not is_code and (method in MUTATORS or is_singleton):
            self.check_change(call.func.value)

    def check_change(self, node: ast.AST) -> None:
        """`node` is something that the code changes in place."""
        thing = self.resolve(node)
        is_own_module = inspect.ismodule(thing) and self.search.follows(thing.__name__)
        if is_own_module or self.is_shared(thing):
            while isinstance(node, ast.Subscript):
                node = node.value
            name = getattr(node, "attr", None) or getattr(node, "id", "its class")
            # Constructors commonly note their frame rate in the metadata of their class.
            if not is_cache(name) and name != "metadata":
                raise Shared(f"`{name}`, which belongs to a module or class")


def passed_on(node: ast.AST) -> List[ast.AST]:
    """The expressions in a node that are used whole, and not for one of their attributes."""
    if isinstance(node, ast.Attribute):
        return []
    named = (ast.Name, ast.Attribute)
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, named)]


class Instance:
    """Stands for `self`."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind


def is_cache(name: str) -> bool:
    """A cache gives each instance what it would have worked out alone."""
    return "cache" in name.lower() or "memo" in name.lower().split("_")


def changes_itself(thing: Any, method: str) -> bool:
    """Whether a method of one of the package's objects stores anything."""
    with contextlib.suppress(AttributeError, TypeError):
        steps = dis.get_instructions(getattr(type(thing), method))
        return any(
            step.opname in ("STORE_ATTR", "STORE_SUBSCR") or str(step.argval) in MUTATORS
            for step in steps
        )
    return False

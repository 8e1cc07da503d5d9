"""Makes the kwargs that only the package can make, since its caller can neither import nor see it.

`{"$import": "module:Name"}` is that class, function or constant. `{"$call": "module:Name"}` is what
calling it gives, with the dict's other keys as keywords and the list `$args` before them.
`{"$file": "maps/a.json"}` is the path of one of the package's own files or folders.
"""

import os
from typing import Any, Callable, Dict

from . import relative_paths
from .failures import Failure

TAGS = ("$call", "$import", "$file")
Load = Callable[[str], Any]


def followed(value: Any, load: Load, seen: Dict[int, Any]) -> Any:
    """`value` with each recipe in its dicts and lists replaced, in place and innermost first."""
    if type(value) not in (dict, list) or id(value) in seen:
        return value
    tag = next((tag for tag in TAGS if type(value) is dict and tag in value), None)
    if tag is None:
        seen[id(value)] = value
    for key in list(value) if type(value) is dict else range(len(value)):
        value[key] = followed(value[key], load, seen)
    return value if tag is None else made(tag, dict(value), load)


def made(tag: str, rest: Dict[str, Any], load: Load) -> Any:
    name = rest.pop(tag)
    args = rest.pop("$args", []) if tag == "$call" else []
    if not (isinstance(name, str) and isinstance(args, (list, tuple))):
        raise Failure("argument", f"`{tag}` takes text, and `$args` a list")
    if tag == "$call":
        function = load(name)
        # Its defaults may be paths from the top of the repository.
        relative_paths.install(relative_paths.own(name.partition(":")[0].partition(".")[0]))
        return function(*args, **rest)
    if rest:
        raise Failure("argument", f"`{tag}` takes no other keys")
    if tag == "$import":
        return load(name)
    for path in relative_paths.own(name):
        return os.path.join(relative_paths.root(), path)
    hint = "for a file that was not installed with it, pass the path of a copy of your own"
    raise Failure("argument", f"the package has no file `{name}`", hint)

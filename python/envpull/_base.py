"""What single, vector and multi-agent environments have in common."""

from __future__ import annotations

import contextlib
import copy
import functools
from typing import TYPE_CHECKING, Any

from gymnasium.envs.registration import EnvSpec

from envpull import _checkpoints, _native
from envpull._inside import INNERMOST, OUTERMOST
from envpull._opened import Opened
from envpull._options import open_inside
from envpull._spaces import resumed
from envpull._window import Window
from envpull.errors import ClosedError, CopyError, NeedsResetError, _error


class Base:
    """Owns an engine. It copies exactly, and pickles as the way to open it and a checkpoint."""

    _envpull: Opened
    metadata: dict[str, Any]

    def _envpull_open(self, opened: Opened) -> Opened:
        own = {"metadata": opened.metadata(), "spec": opened.gymnasium_spec()}
        self._envpull_set(**own, _envpull=opened, render_mode=opened.render_mode)
        return opened

    def _envpull_set(self, **own: Any) -> None:
        """Sets this object's own attributes. Through `vars`, every later lookup would be slower."""
        for name, value in own.items():
            object.__setattr__(self, name, value)

    def _envpull_arguments(self) -> dict[str, Any]:
        """The keywords with which the constructor makes another of these."""
        return self._envpull.given

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        is_alone, kind, opened = not memo, type(self), self._envpull
        twin = memo[id(self)] = kind.__new__(kind)
        try:
            opened = memo.get(id(opened)) or opened.__deepcopy__(memo)
        except CopyError:
            # A library that offers no copies may still have a state that can be saved.
            is_unknown = opened.engine.is_python or opened.inside.tether.was_called
            if is_unknown or opened.engine.checkpoint()[1]:
                raise
            make, arguments, state = self.__reduce__()
            twin = memo[id(self)] = make(*copy.deepcopy(arguments, memo))
            twin.__setstate__(copy.deepcopy(state, memo))
            return twin
        own = self.__dict__
        # Where nothing else is being copied, nothing else can hold these.
        copies = self._envpull_quick_copies() if is_alone else {}
        copies["_envpull"] = opened
        for name in own:
            if name not in copies:
                copies[name] = copy.deepcopy(own[name], memo)
        twin.__dict__.update(copies)
        twin._envpull_attach()
        return twin

    def __copy__(self) -> Any:
        return self.__deepcopy__({})

    def _envpull_quick_copies(self) -> dict[str, Any]:
        """Copies of some attributes, by name, where `deepcopy` would take longer than all else."""
        own = self.__dict__
        spec, metadata = own["spec"], own["metadata"].copy()
        if type(spec) is EnvSpec:
            fields, spec = spec.__dict__.copy(), object.__new__(EnvSpec)
            spec.__dict__ = fields
            spec.kwargs = spec.kwargs.copy()
        for key, value in metadata.items():
            if type(value) is list or type(value) is dict:
                metadata[key] = value.copy()
        return {"spec": spec, "metadata": metadata, "render_mode": own["render_mode"]}

    def _envpull_attach(self) -> None:
        """Completes an object that has its `_envpull`."""

    def __reduce__(self) -> tuple[Any, ...]:
        opened, arguments = self._envpull, self._envpull_arguments()
        state = {
            name: value
            for name, value in vars(self).items()
            if name != "envs" and not isinstance(value, (Opened, _native.Engine, Window))
        }
        try:
            saved = _checkpoints.save(opened.inside, opened.about["start"])
            arguments = {**arguments, "_saved": saved}
        except (ClosedError, NeedsResetError):
            # Its state is gone, but its settings need not be.
            if opened.inside.tether.was_written:
                raise
            state = {"spec": state["spec"]}
        kind = getattr(type(self), "_envpull_kind", type(self))
        return _restore, (kind, opened.spec.id, opened.spec.build, arguments), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        own = vars(self)
        own.update({name: resumed(own.get(name), value) for name, value in state.items()})


def _restore(kind: Any, id: str, build: str, arguments: dict[str, Any]) -> Any:
    """Pickles name this function, so its name and arguments stay."""
    return kind(id, _build=build, **arguments)


def given(**options: Any) -> dict[str, Any]:
    """The options that differ from their defaults, so that a spec shows only those."""
    defaults = open_inside.__kwdefaults__ or {}
    return {key: value for key, value in options.items() if value is not defaults[key]}


class Attributes:
    """Has the attributes of one of an engine's environments, as `unwrapped` does in Gymnasium."""

    _envpull: Opened
    _envpull_index = 0

    def _envpull_member(self) -> Any:
        return self._envpull.inside.member(self._envpull_index)

    def _envpull_get(self, name: str) -> Any:
        if name.startswith(("__", "_envpull")):
            raise AttributeError(f"{type(self).__name__} has no attribute `{name}`")
        try:
            return self._envpull_member().get(name)
        except ClosedError as error:
            # So that `hasattr` answers.
            raise _error(error.kind, error.args[0], error.hint, None, "AttributeError") from None

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None:
        if self._envpull_keeps(name):
            object.__setattr__(self, name, value)
        else:
            self._envpull_member().set(name, value)

    def __delattr__(self, name: str) -> None:
        if name in vars(self):
            object.__delattr__(self, name)
        else:
            self._envpull_member().delete(name)

    def __dir__(self) -> list[str]:
        kind = type(self)
        names = {name for name in object.__dir__(self) if name in vars(self) or hasattr(kind, name)}
        with contextlib.suppress(ClosedError):
            names.update(self._envpull_member().names())
        return sorted(names)

    def _envpull_keeps(self, name: str) -> bool:
        """Whether an attribute is this object's own, and not the environment's."""
        if "_envpull" not in vars(self) or name in vars(self) or hasattr(type(self), name):
            return True
        is_subclass = not type(self).__module__.startswith(("envpull._", "envpull.multi_agent"))
        is_private = name.startswith("__" if self._envpull.engine.is_python else "_")
        return (is_subclass or is_private) and not hasattr(self, name)

    def has_wrapper_attr(self, name: str) -> bool:
        try:
            self.get_wrapper_attr(name)
        except AttributeError:
            return False
        return True

    def get_wrapper_attr(self, name: str) -> Any:
        """An attribute of the outermost wrapper in the worker that has it, or the environment's."""
        if name in vars(self) or hasattr(type(self), name):
            return getattr(self, name)
        return self._envpull_member().get(name, OUTERMOST)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Sets an attribute where `get_wrapper_attr` finds it."""
        found = self.has_wrapper_attr(name)
        if not (found or force):
            return False
        if self._envpull_keeps(name):
            setattr(self, name, value)
        else:
            self._envpull_member().set(name, value, OUTERMOST if found else INNERMOST)
        return True


@functools.cache
def _forwarding(kind: type) -> type:
    """`kind` with a `__getattr__`, which would add a fifth to a core environment's step."""
    members: dict[str, Any] = {
        "__getattr__": Attributes._envpull_get,
        "_envpull_kind": kind,
        "__slots__": (),
    }
    members.update(__module__=kind.__module__, __doc__=kind.__doc__)
    return type(kind.__name__, (kind,), members)


class _Forwarded:
    """An attribute that some native environment has. For the others it raises `AttributeError`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, env: Attributes | None, kind: type) -> Any:
        if env is None:
            # It is the environment's, and no attribute of the class.
            raise AttributeError(self.name)
        return env._envpull_get(self.name)


class Single(Attributes, Base):
    """One environment."""

    def _envpull_open(self, opened: Opened) -> Opened:
        super()._envpull_open(opened)
        kind: Any = type(self)
        if opened.engine.is_python:
            self._envpull_set(__class__=_forwarding(kind))
            return opened
        for name in self._envpull_member().names():
            if not (name.startswith("_") or hasattr(kind, name) or name in vars(kind)):
                setattr(kind, name, _Forwarded(name))
        return opened

    def __setattr__(self, name: str, value: Any) -> None:
        opened = vars(self).get("_envpull")
        if opened and name == "spec" and value is not None:
            # `gymnasium.make` knows only the caller's kwargs.
            value.kwargs = {**opened.registered_kwargs(), **value.kwargs}
        elif opened and name == "render_mode" and value != opened.render_mode:
            message = f"{opened.spec.id} was made to draw in the mode {opened.render_mode!r}"
            hint = f"make it with `render_mode={value!r}`"
            raise _error("argument", message, hint, None, "AttributeError")
        super().__setattr__(name, value)

    def get_attr(self, name: str) -> Any:
        """A copy of an attribute of the environment's, by a name that may have dots."""
        with self._envpull.inside.synced() as engine:
            return engine.get_attr(0, name)

    def set_attr(self, name: str, value: Any) -> None:
        """Sets an attribute of the environment's to a copy of `value`."""
        with self._envpull.inside.synced() as engine:
            engine.note_new_spaces()
            engine.set_attr(0, name, value)
        tether = self._envpull.inside.tether
        tether.was_written |= name != "np_random"
        tether.was_written_inside |= "." in name

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Calls a method of the environment's, with copies in and out."""
        with self._envpull.inside.synced() as engine:
            engine.note_new_spaces()
            self._envpull.inside.tether.was_called = True
            return engine.call(0, name, args, kwargs)

    def render(self) -> Any:
        """A frame in the mode that was chosen at creation."""
        return self._envpull.frame(0)

    def close(self) -> None:
        """Ends the environment and its worker. Closing twice is allowed."""
        self._envpull.close()

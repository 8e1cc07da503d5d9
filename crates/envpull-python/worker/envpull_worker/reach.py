"""Lets a Python caller use an environment's insides as if they were its own."""

import contextlib
import copy
import inspect
import operator
from typing import Any, Callable, Dict, List

import numpy as np

from . import attributes, callbacks, channel, failures, handles, making, randomness, spaces, wire
from .adapters import aec
from .adapters.gym import Player, layers
from .batch import Batch
from .crossing import values
from .crossing.mirrors import CONTAINERS, Mirrors
from .crossing.special import SPECIAL
from .crossing.values import NotPlain, Tagged
from .spaces import Node

# Of the types that cross by value, those whose changes would be lost that way.
MUTABLE = {"bytearray", "default-dict", "masked", "ndarray", "random", "random-state", "generator"}

# The operations that may replace an attribute.
WRITES = ("set", "delete", "apply")


class Reached:
    """What the caller holds of one environment. Its public methods are the operations."""

    def __init__(self, batch: Batch, row: int) -> None:
        self.batch, self.row = batch, row
        self.mirrors = Mirrors(handles.FIRST, self.export, handles.revive)
        # What the caller has been told of the spaces.
        self.generators: Dict[int, Any] = {}
        self.spellings = [b"", b""]
        self.space_objects = self.current_space_objects()

    @property
    def player(self) -> Player:
        return self.batch.players[self.row]

    def export(self, thing: Any) -> Any:
        if type(thing) is callbacks.Callback:
            return Tagged("callback", (thing.number, thing.__name__))
        if any(base.__name__ == "Space" for base in type(thing).__mro__) and (
            spaces.kind_of(thing) != "custom"
        ):
            return Tagged("space", self.describe(spaces.read(thing)))
        if values.tag_of(thing) not in MUTABLE:
            with contextlib.suppress(NotPlain):
                return values.spell(thing)
        is_atom = isinstance(thing, (str, int, float, bytes))
        return values.as_base(thing) if is_atom else handles.lend(self.row, thing)

    def describe(self, node: Node) -> Dict[str, Any]:
        """A space with all that `envpull.h` leaves out."""
        described, space = node.describe(), node.space
        if node.kind in ("tuple", "dict"):
            described["spaces"] = [self.describe(child) for child in node.children.values()]
            described["keys"] = list(node.children)
        elif node.kind == "box":
            if np.any(np.asarray(space.low) > space.high):
                described.update(low=space.low, high=space.high)
            for side, bound in (("bounded_below", space.low), ("bounded_above", space.high)):
                if np.dtype(node.dtype).kind != "f":
                    bounded = getattr(space, side, np.isfinite(bound))
                    described[side] = True if np.all(bounded) else bounded
        elif node.kind == "discrete":
            described["dtype"] = np.dtype(getattr(space, "dtype", None) or np.int64).name
        elif node.kind == "multi_binary":
            described["n"] = space.n
        overridden = [name for name in ("sample", "contains") if spaces.is_overridden(space, name)]
        if space is not None and (overridden or node.kind == "custom"):
            described.update(own=handles.lend(self.row, space), overridden=overridden)
        generator = randomness.own_generator(space)
        if generator is not None and self.generators.get(id(space)) is not generator:
            self.generators[id(space)] = generator
            described["generator"] = Tagged("generator", generator.bit_generator.state)
        return described

    def spaces(self, only_if_new: bool) -> Any:
        """The observation space and the action space. One that is as it was may be None."""
        self.space_objects = self.current_space_objects()
        both: List[Any] = []
        for at, node in enumerate(self.batch.spaces_of(self.player)):
            described = self.describe(node)
            spelling = wire.message(0, described, True)
            is_new, self.spellings[at] = spelling != self.spellings[at], spelling
            both.append(Tagged("space", described) if is_new or not only_if_new else None)
        return tuple(both)

    def current_space_objects(self) -> List[Any]:
        # A constructor may call the caller before there is a player.
        stored = getattr(self.player.inner, "__dict__", {}) if self.batch.players else {}
        actions = stored.get("action_space")
        return [stored.get("observation_space"), actions, getattr(actions, "n", None)]

    def has_new_spaces(self) -> bool:
        return any(map(operator.is_not, self.space_objects, self.current_space_objects()))

    def about(self) -> Tagged:
        player = self.player
        metadata: Any = next(
            (layer.metadata for layer in layers(player.env) if has_metadata(layer)), {}
        )
        rewards = getattr(player.inner, "reward_space", None)
        is_weighted = hasattr(player.env, "reward_weights")
        return Tagged(
            "copy",
            {
                "metadata": metadata,
                "render_modes": player.render_modes(),
                "kwargs": {
                    name: registered(value)
                    for name, value in making.find(self.batch.request)[2].items()
                    if name not in self.batch.request["kwargs"]
                },
                "takes_turns": aec.has_todays_turns(player.env),
                "drawn": self.batch.drawn,
                "reward_shape": None if is_weighted else getattr(rewards, "shape", None),
            },
        )

    def target(self, thing: Any, name: str) -> Any:
        """`thing`; or the environment, which is True as `unwrapped` and False with its wrappers."""
        return attributes.holder(self.player, name, thing) if type(thing) is bool else thing

    def get(self, thing: Any, name: str) -> Any:
        """The value, and whether it stays the same until the package's code next runs."""
        thing = self.target(thing, name)
        found = attributes.get(thing, name)
        is_stored = type(found) in CONTAINERS and inspect.getattr_static(thing, name, None) is found
        return found, is_stored

    def set(self, thing: Any, name: str, value: Any) -> None:
        attributes.assign(self.target(thing, name), name, value)

    def delete(self, thing: Any, name: str) -> None:
        delattr(self.target(thing, name), name)

    def names(self, thing: Any) -> Any:
        return tuple(dir(self.player.inner if type(thing) is bool else thing))

    def apply(self, name: str, args: Any, kwargs: Any) -> Any:
        return SPECIAL[name](*args, **dict(kwargs))

    def invoke(self, name: str, args: Any, kwargs: Any = ()) -> Tagged:
        """Calls a method of the environment's API, whose result goes by value as a step's does."""
        return Tagged("copy", getattr(self.player.env, name)(*args, **dict(kwargs)))

    def last(self, observe: bool) -> Any:
        """PettingZoo's `last`. Callers compare its info with that in `infos`, arrays and all."""
        *results, info = self.player.env.last(observe)
        return Tagged("copy", results), info if info and is_plain(info) else Tagged("copy", info)

    def duplicate(self, thing: Any, is_deep: bool) -> Any:
        return copy.deepcopy(thing) if is_deep else copy.copy(thing)

    def callbacks(self) -> Any:
        return tuple(callbacks.ALIVE)

    def keep_only(self, mirrors: Any) -> None:
        """Lets go of what the caller of a saved worker held, but for these mirrors."""
        for number in self.mirrors.by_number.keys() - mirrors:
            self.mirrors.remove(number)
        lent = [number for (row, _), number in handles.NUMBER_OF.items() if row == self.row]
        handles.free(self.row, lent)

    def close_at_end(self) -> None:
        from . import copies

        copies.IS_CLOSED[0] = True

    def sync(self) -> None:
        return None


def has_metadata(layer: Any) -> bool:
    return isinstance(getattr(layer, "metadata", None), dict)


def is_plain(value: Any) -> bool:
    try:
        wire.message(0, value)
    except NotPlain:
        return False
    return True


def registered(value: Any) -> Tagged:
    """A registered kwarg, and the text that shows it where it cannot come back as it is."""
    shown = (value, repr(value)[:1000]) if is_plain(value) else (Ellipsis, repr(value))
    return Tagged("kwarg", shown)


MEMBERS: Dict[int, Reached] = {}


def member_of(batch: Batch, row: int) -> Reached:
    if row not in MEMBERS:
        MEMBERS[row] = Reached(batch, row)
    return MEMBERS[row]


def answer(batch: Batch, request: Dict[str, Any]) -> List[Any]:
    """The result of one operation, and what changed in the mirrors meanwhile."""
    row = request["row"]
    member = member_of(batch, row)

    def result() -> Any:
        try:
            arguments = member.mirrors.receive(request["update"], request["arguments"])
        finally:
            handles.free(row, request["dropped"])
        operation: Callable[..., Any] = getattr(member, request["operation"])
        return member.mirrors.export(operation(*arguments))

    # In this order, only the mirrors still hold what the operation alone had.
    return [result(), member.mirrors.update(), member.has_new_spaces()]


def call_back(batch: Batch, serve: Callable[[bytes], bytes], number: int, arguments: Any) -> Any:
    """Has the caller call one of its functions, and meanwhile serves the handles that this gets."""
    mirrors = member_of(batch, 0).mirrors
    exported = mirrors.export(arguments)
    channel.send(wire.message(callbacks.CALLBACK, [number, exported, mirrors.update()], True))
    callbacks.UNDER_WAY.append(number)
    try:
        body = channel.whole(b"")
        while body[0] != callbacks.RETURN:
            try:
                reply = serve(body)
            except Exception as error:
                reply = wire.message(wire.FAILED, failures.report(error))
            channel.send(reply)
            body = channel.whole(b"")
    finally:
        callbacks.UNDER_WAY.pop()
    returned = wire.decode(body, 1, Tagged)[0]
    try:
        if "raised" in returned:
            raise callbacks.exception(returned["raised"], returned["message"])
        return mirrors.receive(returned["update"], returned["result"])
    finally:
        handles.free(0, returned.get("dropped", ()))

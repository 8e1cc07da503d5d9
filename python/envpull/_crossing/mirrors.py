"""Arrays, containers and generators that both sides hold, and that each may change.

Each side has an ordinary object, and a shadow of it as the other side last knew it. Whenever
control passes over, the differences go along, so any way of writing works, even from C. A mirror
ends when either side holds it only here.
"""

import collections
import copy
import itertools
import operator
import pickle
import sys
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

import numpy as np

from . import values
from .values import NotPlain, Tagged

Export = Callable[[Any], Any]
ATOMS = {type(None), bool, int, float, str, bytes, Tagged}
MAPPINGS = {dict, collections.OrderedDict, collections.Counter, collections.defaultdict}
CONTAINERS = {list, set, collections.deque, *MAPPINGS}


class Mirror:
    def __init__(self, thing: Any) -> None:
        self.thing = thing
        self.key = key_of(thing)
        self.shadow = self.state()

    def state(self) -> Any:
        return None

    def first_state(self) -> Any:
        """What the other side begins with."""
        raise NotImplementedError

    def change(self, export: Export) -> Any:
        """What has changed since the shadow, which is brought up to date; or None."""
        raise NotImplementedError

    def apply(self, change: Any) -> None:
        raise NotImplementedError

    def references(self) -> int:
        return sys.getrefcount(self.thing)

    def is_held(self) -> bool:
        return self.references() > ALONE


class ArrayMirror(Mirror):
    def state(self) -> bytes:
        return bytes(self.thing.tobytes())

    def first_state(self) -> Any:
        spelt = values.spell_dtype(self.thing.dtype), self.thing.shape, self.shadow
        return Tagged("ndarray" if self.thing.flags.writeable else "read-only", spelt)

    def change(self, export: Export) -> Any:
        before, self.shadow = self.shadow, self.state()
        return None if before == self.shadow else self.shadow

    def apply(self, change: bytes) -> None:
        array = self.thing
        if len(change) != len(self.shadow):
            raise NotPlain("an array that the caller and the environment share was resized")
        # Only what changed is written, since another mirror may cover the same memory.
        was, now = (np.frombuffer(data, np.uint8) for data in (self.shadow, change))
        changed = (was != now).reshape(*array.shape, array.itemsize).any(-1)
        is_read_only = not array.flags.writeable
        if is_read_only:
            array.flags.writeable = True
        np.copyto(array, now.view(array.dtype).reshape(array.shape), where=changed)
        if is_read_only:
            array.flags.writeable = False
        self.shadow = change

    def is_held(self) -> bool:
        if super().is_held():
            return True
        # A view that nobody holds still shows memory that somebody may.
        base = Mirror(self.thing.base)
        is_own_copy = isinstance(base.thing, np.ndarray) and base.thing.base is None
        return base.thing is not None and not (is_own_copy and base.references() == ALONE + 1)


class GeneratorMirror(Mirror):
    def state(self) -> bytes:
        # Some states hold arrays, which `==` cannot compare.
        return pickle.dumps(self.thing.bit_generator.state)

    def first_state(self) -> Any:
        return Tagged("generator", self.thing.bit_generator.state)

    def change(self, export: Export) -> Any:
        before, self.shadow = self.shadow, self.state()
        return None if before == self.shadow else self.thing.bit_generator.state

    def apply(self, change: Any) -> None:
        self.thing.bit_generator.state = change
        self.shadow = self.state()


class ContainerMirror(Mirror):
    def state(self) -> List[Any]:
        if type(self.thing) in MAPPINGS:
            return list(itertools.chain.from_iterable(self.thing.items()))
        return list(self.thing)

    def first_state(self) -> Any:
        # Its items follow as a change, so that containers may hold each other.
        empty, self.shadow = copy.copy(self.thing), []
        empty.clear()
        return empty if type(empty) in (list, dict) else values.spell(empty)

    def change(self, export: Export) -> Any:
        before, now = self.shadow, self.state()
        differs = itertools.compress(itertools.count(), map(operator.is_not, before, now))
        kept = next(differs, min(len(before), len(now)))
        if kept == len(before) == len(now):
            return None
        # The two sides do not keep a set in the same order.
        kept = 0 if type(self.thing) is set else kept
        try:
            change = kept, [export(item) for item in now[kept:]]
        except Exception:
            # The write cannot arrive, so it must not seem to have.
            self.apply((len(before), []))
            raise
        self.shadow = now
        return change

    def apply(self, change: Tuple[int, List[Any]]) -> None:
        items = self.shadow[: change[0]] + change[1]
        self.thing.clear()
        if type(self.thing) in MAPPINGS:
            self.thing.update(dict(zip(items[::2], items[1::2])))
        elif type(self.thing) is set:
            self.thing.update(items)
        else:
            self.thing.extend(items)
        self.shadow = self.state()


def key_of(thing: Any) -> Any:
    """Engines give a new view of the same memory at each reading, and those share a mirror."""
    if type(thing) is np.ndarray and thing.size:
        return thing.__array_interface__["data"], thing.shape, thing.strides, thing.dtype
    return id(thing)


def class_for(thing: Any) -> Optional[type]:
    kind = type(thing)
    if kind is np.ndarray:
        return None if thing.dtype.hasobject else ArrayMirror
    if kind in CONTAINERS:
        return ContainerMirror
    is_generator = kind is getattr(np.random, "Generator", None)
    is_known = is_generator and type(thing.bit_generator).__name__ in values.BIT_GENERATORS
    return GeneratorMirror if is_known else None


# How many references an object has that only its mirror holds.
ALONE = Mirror([]).references()


class Mirrors:
    """One side's mirrors. `other` exports, and `revive` revives, what is not mirrored."""

    def __init__(self, first: int, other: Export, revive: Callable[[str, Any], Any]) -> None:
        self.numbers: Iterator[int] = itertools.count(first)
        self.other, self.revive_other = other, revive
        self.by_number: Dict[int, Mirror] = {}
        self.by_key: Dict[Any, int] = {}
        self.new: List[Tuple[int, Any]] = []
        self.changes: List[Tuple[int, Any]] = []

    def export(self, value: Any) -> Any:
        kind = type(value)
        if kind in ATOMS:
            return value
        if kind is tuple:
            return tuple(map(self.export, value))
        mirror_class = class_for(value)
        if mirror_class is None:
            is_named = values.tag_of(value) == "named-tuple"
            return kind._make(map(self.export, value)) if is_named else self.other(value)
        number = self.by_key.get(key_of(value))
        if number is None:
            mirror = mirror_class(value)
            try:
                first_state = mirror.first_state()
            except NotPlain:
                return self.other(value)
            number = self.add(next(self.numbers), mirror)
            self.new.append((number, first_state))
        return Tagged("mirror", number)

    def add(self, number: int, mirror: Mirror) -> int:
        self.by_number[number], self.by_key[mirror.key] = mirror, number
        return number

    def adopt(self, things: Dict[int, Any]) -> None:
        """Takes over the mirrors of a copy or a checkpoint, which the other side has too."""
        for number, thing in things.items():
            mirror_class: Any = class_for(thing)
            self.add(number, mirror_class(thing))
        self.numbers = itertools.filterfalse(set(things).__contains__, self.numbers)

    def remove(self, number: int) -> None:
        if number in self.by_number:
            self.by_key.pop(self.by_number.pop(number).key, None)

    def update(self) -> Any:
        """All that the other side must learn, or None. It follows the `export` of a message."""
        if not self.by_number:
            return None
        looked_at = 0
        while looked_at < len(self.by_number):
            # A change may bring more mirrors.
            numbers = list(self.by_number)[looked_at:]
            looked_at += len(numbers)
            for number in numbers:
                change = self.by_number[number].change(self.export)
                if change is not None:
                    self.changes.append((number, change))
        ended = []
        # In this order a container lets go of its items before they are looked at.
        for number in list(self.by_number):
            if not self.by_number[number].is_held():
                ended.append(number)
                self.remove(number)
        new, changes, self.new, self.changes = self.new, self.changes, [], []
        return (new, changes, ended) if new or changes or ended else None

    def receive(self, update: Any, message: Any) -> Any:
        """Takes the other side's update, and gives the message that it came with."""
        new, changes, ended = update or ((), (), ())
        for number, first_state in new:
            thing = values.revived(first_state, self.revive)
            mirror_class = class_for(thing)
            if mirror_class is None:
                raise NotPlain(f"a {type(thing).__name__} has no mirror")
            self.add(number, mirror_class(thing))
        for number, change in changes:
            self.find(number).apply(values.revived(change, self.revive))
        message = values.revived(message, self.revive)
        for number in ended:
            self.remove(number)
        return message

    def find(self, number: int) -> Mirror:
        if number not in self.by_number:
            raise NotPlain("a shared value belongs to a worker that has ended")
        return self.by_number[number]

    def revive(self, tag: str, data: Any) -> Any:
        if tag == "mirror":
            return self.find(data).thing
        if tag == "read-only":
            array = values.revive_array(data)
            array.flags.writeable = False
            return array
        return self.revive_other(tag, data)


def changes_shared_data(update: Any) -> bool:
    """Whether an update changes an array or container that the other side had already."""
    new, changes, _ = update or ((), (), ())
    fresh = {number for number, _ in new}
    # Only a generator's change is a dict.
    return any(number not in fresh and type(change) is not dict for number, change in changes)

"""Media and histograms, and how a dict of anything becomes results that the loggers take."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike, NDArray

from envpull import _checks
from envpull._progress import warn
from envpull.errors import LimitError
from envpull.record._common import native

_FPS = 20.0
_MAX_DEPTH = 32
_LISTS = (list, tuple, deque, set, frozenset, range)


def _array(value: Any) -> NDArray[Any]:
    # A PyTorch tensor may carry gradients, live on a GPU, or have a dtype that NumPy lacks.
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    return _checks.array("array", value)


class _Typed:
    _native: Any


class Image(_Typed):
    """A picture, from a CHW array or from an NCHW array whose pictures stand eight to a row.

    Floats run from 0 to 1, and integers from 0 to 255.
    """

    def __init__(self, array: ArrayLike) -> None:
        self._native = native.Image(_array(array))

    @classmethod
    def from_frame(cls, frame: ArrayLike) -> Image:
        """A picture from what `render()` gives: an HWC or HW array."""
        image = cls.__new__(cls)
        image._native = native.Image.from_frame(_array(frame))
        return image


class Video(_Typed):
    """A film, from a TCHW array or from an NTCHW array whose films play at once in a grid."""

    def __init__(self, array: ArrayLike, fps: float = _FPS) -> None:
        self._native = native.Video(_array(array), _checks.real("fps", fps))

    @classmethod
    def from_frames(cls, frames: Iterable[ArrayLike], fps: float = _FPS) -> Video:
        """A film from what `render()` gave: HWC or HW arrays."""
        video = cls.__new__(cls)
        arrays = [_array(frame) for frame in _checks.several("frames", frames, "a list of arrays")]
        video._native = native.Video.from_frames(arrays, _checks.real("fps", fps))
        return video


class Histogram(_Typed):
    """Numbers whose distribution is of interest. They are never drawn as a picture."""

    def __init__(self, values: ArrayLike) -> None:
        self._native = native.Histogram(_array(values))


def prepare(value: Any, media_keys: Collection[str], is_media: bool = False, depth: int = 0) -> Any:
    """`value` as plain data, dicts and native media. Any other object becomes its text."""
    if value is None or isinstance(value, (bool, float, str)):
        return value
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else str(value)
    if isinstance(value, _Typed):
        return value._native
    if depth >= _MAX_DEPTH:
        raise LimitError(f"results may nest at most {_MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        return {
            str(key): prepare(item, media_keys, is_media or key in media_keys, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, _LISTS):
        return _combined([prepare(item, media_keys, is_media, depth + 1) for item in value])
    if isinstance(value, type) or not hasattr(value, "__array__"):
        return str(value)
    array = _array(value)
    if array.dtype.kind not in "biuf":
        return prepare(array.tolist(), media_keys, is_media, depth + 1)
    return _drawn(array) if is_media and 3 <= array.ndim <= 5 and array.size else array


def _drawn(array: NDArray[Any]) -> Any:
    """A bare array under a media key, as media if it has 1 or 3 channels."""
    if array.shape[-3] in (1, 3):
        return native.Video(array, _FPS) if array.ndim == 5 else native.Image(array)
    if array.shape[-1] == 3:
        warn(
            f"an array of shape {array.shape} is logged as numbers, since its channels come last; "
            "to draw it, use Image.from_frame or Video.from_frames"
        )
    return array


def _combined(items: list[Any]) -> Any:
    kinds = set(map(type, items))
    if kinds == {native.Image}:
        return native.Image.side_by_side(items)
    if kinds == {native.Video}:
        return native.Video.joined(items)
    if kinds <= {int, float} or not any(map(_holds_typed, items)):
        return items
    return {str(index): item for index, item in enumerate(items)}


def _holds_typed(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_typed, value.values()))
    return isinstance(value, (native.Image, native.Video, native.Histogram))

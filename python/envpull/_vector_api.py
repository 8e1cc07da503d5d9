"""Gymnasium's vector API, in the versions that envpull supports."""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from envpull import _checks
from envpull._infos import Mask
from envpull.errors import UsageError

Steps = tuple[Any, Any, Mask, Mask, dict[str, Any]]

# Gymnasium 0.29 resets in the same step, and its wrappers count on that and on its info keys.
BEFORE_1 = gymnasium.__version__.startswith("0.")

AROUND = "_wrappers_around"
"""The keyword of `make_vec` for wrappers that all run in the caller, as Gymnasium's do."""

if TYPE_CHECKING:
    from gymnasium.vector import AutoresetMode as AutoresetMode

    GymnasiumVectorEnv = gymnasium.vector.VectorEnv[Any, Any, Any]
else:
    GymnasiumVectorEnv = gymnasium.vector.VectorEnv
    AutoresetMode = getattr(gymnasium.vector, "AutoresetMode", None) or enum.Enum(
        "AutoresetMode", {"NEXT_STEP": "NextStep", "SAME_STEP": "SameStep", "DISABLED": "Disabled"}
    )


def autoreset_mode_of(mode: AutoresetMode | str | None) -> AutoresetMode:
    if mode is None:
        return AutoresetMode.SAME_STEP if BEFORE_1 else AutoresetMode.NEXT_STEP
    for known in AutoresetMode:
        if mode is known or (isinstance(mode, str) and mode in (known.value, known.name.lower())):
            return known
    modes = ", ".join(known.value for known in AutoresetMode)
    raise UsageError(f"{mode!r} is not an autoreset mode; there are {modes}")


def without_mask(options: Any) -> tuple[Any, Mask | None]:
    if not isinstance(options, dict) or "reset_mask" not in options:
        return options, None
    rest = dict(options)
    mask = _checks.array("reset_mask", rest.pop("reset_mask"))
    if mask.dtype != np.bool_ or mask.ndim != 1:
        raise UsageError(f"`reset_mask` must be a row of booleans, not {mask.dtype}{mask.shape}")
    return rest, mask

"""Gymnasium's vector API, in the versions that envpull supports."""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING, Any

import gymnasium

from envpull._infos import Mask
from envpull.errors import UsageError

Steps = tuple[Any, Any, Mask, Mask, dict[str, Any]]

# Gymnasium 0.29 resets in the same step, and its wrappers count on that and on its info keys.
BEFORE_1 = gymnasium.__version__.startswith("0.")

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

"""The `human` render mode: pixels in a window, or text on stdout, at the environment's own pace."""

from __future__ import annotations

import os
import re
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envpull.errors import _error

# A package may colour its text. No other control code of its choosing reaches the terminal.
_CONTROL = r"(\x1b\[[0-9;]*m)|[\x00-\x08\x0b-\x1f\x7f-\x9f]"


class Window:
    """Opens when the first frame is shown."""

    def __init__(self, title: str, fps: float) -> None:
        self._title = title
        self._interval = 1 / fps
        self._due = 0.0
        self._display: Any = None

    def show(self, frame: NDArray[np.uint8] | str) -> None:
        time.sleep(min(max(self._due - time.monotonic(), 0), 1))
        self._due = time.monotonic() + self._interval
        if isinstance(frame, str):
            print(re.sub(_CONTROL, r"\1", frame), flush=True)
        else:
            self._draw(frame)

    def close(self) -> None:
        if self._display is not None:
            self._display.quit()
            self._display = None

    def _draw(self, frame: NDArray[np.uint8]) -> None:
        pygame = _pygame()
        channels = np.atleast_3d(frame)[:, :, :3].swapaxes(0, 1)
        picture = pygame.surfarray.make_surface(np.broadcast_to(channels, (*channels.shape[:2], 3)))
        try:
            pygame.display.init()
            screen = pygame.display.get_surface()
            if screen is None or screen.get_size() != picture.get_size():
                screen = pygame.display.set_mode(picture.get_size())
                pygame.display.set_caption(self._title)
        except pygame.error as cause:
            hint = 'run with a display, or use render_mode="rgb_array"'
            raise _error("missing-tool", f"could not open a window: {cause}", hint) from None
        self._display = pygame.display
        screen.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()


def _pygame() -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        message = "the `human` render mode needs pygame"
        raise _error("missing-module", message, "pip install pygame-ce") from None
    return pygame

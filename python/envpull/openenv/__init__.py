"""Serves an installed id to trainers that speak OpenEnv.

python -m envpull.openenv ID --port 8000
"""

from __future__ import annotations

import functools
import threading
from typing import Any

from envpull import _checks
from envpull.errors import UsageError, _error

try:
    from openenv.core import env_server
except ImportError as cause:
    _message = f"`envpull.openenv` needs OpenEnv: {cause}"
    raise _error("missing-module", _message, "pip install 'envpull[openenv]'") from None

from envpull.openenv._guard import Guard
from envpull.openenv._session import Game, Session

__all__ = ["app"]

MAX_SESSIONS = 64
MAX_MESSAGE = 1 << 20


def app(
    id: str,
    /,
    *,
    max_sessions: int = MAX_SESSIONS,
    max_message_bytes: int = MAX_MESSAGE,
    **kwargs: Any,
) -> Any:
    """A FastAPI app of OpenEnv's, in which each session has an environment of its own.

    An action is `{"action": VALUE}`; with several agents, VALUE is a dict of those whose turn it
    is. An observation has `observation`, `info`, `truncated` and, with several agents, `rewards`.
    The state has `episode_id` and `step_count`. Arrays are lists, and floats that are not finite
    are text, such as `"NaN"`. An id that came from OpenEnv keeps its own fields and state.

    Clients reach no attribute of the environment. A request with an `Origin` header, as from a web
    page, is refused.

    Args:
        id: As for `envpull.make`. One is made and closed at once, so that a mistake shows here.
        max_sessions: How many environments may be open at a time.
        max_message_bytes: The largest request that is read.
        kwargs: The options of `make`, and kwargs for the environment. Clients cannot set any.
    """
    for name, limit in ("max_sessions", max_sessions), ("max_message_bytes", max_message_bytes):
        if _checks.count(name, limit) < 1:
            raise UsageError(f"`{name}` must be 1 or more")
    game = Game(id, kwargs)
    # OpenEnv counts only WebSocket sessions, and makes an environment for each HTTP request too.
    factory = functools.partial(Session, game, threading.BoundedSemaphore(max_sessions))
    served = env_server.create_fastapi_app(
        factory, game.action_class, game.observation_class, max_concurrent_envs=max_sessions
    )
    # There are no tools, and a session that is opened this way stays open when its client has gone.
    served.router.routes[:] = [it for it in served.routes if getattr(it, "path", "") != "/mcp"]
    served.add_middleware(Guard, max_bytes=max_message_bytes)
    return served

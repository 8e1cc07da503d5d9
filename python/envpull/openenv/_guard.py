"""Turns away what the server must not read: large messages, and requests from web pages."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse

Message = dict[str, Any]
# WebSocket's codes for closing.
FORBIDDEN, TOO_BIG = 1008, 1009


class Guard:
    """ASGI middleware."""

    def __init__(self, app: Any, max_bytes: int) -> None:
        self.app, self.max_bytes = app, max_bytes

    async def __call__(
        self, scope: Message, receive: Callable[[], Awaitable[Message]], send: Any
    ) -> None:
        # Any page that the user visits can reach loopback, and only a browser says where from.
        if any(name == b"origin" for name, _ in scope.get("headers", ())):
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": FORBIDDEN})
            else:
                await PlainTextResponse("web pages are not served", 403)(scope, receive, send)
            return
        body, problem = 0, f"a message has at most {self.max_bytes} bytes"

        async def receive_within_limit() -> Message:
            nonlocal body
            message = await receive()
            body += len(message.get("body", b""))
            if body > self.max_bytes:
                raise HTTPException(413, problem)
            if len(message.get("bytes") or (message.get("text") or "").encode()) > self.max_bytes:
                await send({"type": "websocket.close", "code": TOO_BIG, "reason": problem})
                return {"type": "websocket.disconnect", "code": TOO_BIG}
            return message

        await self.app(scope, receive_within_limit, send)

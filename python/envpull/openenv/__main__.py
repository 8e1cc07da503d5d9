"""`python -m envpull.openenv`."""

from __future__ import annotations

import argparse
import ast
import contextlib
import importlib
import inspect
import json
import sys
from typing import Any

from envpull.errors import Error
from envpull.openenv import MAX_MESSAGE, MAX_SESSIONS, app


def kwarg(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise argparse.ArgumentTypeError("it must be KEY=VALUE")
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError):
            return key.strip(), parse(value.strip())
    return key.strip(), value


def port(text: str) -> int:
    if not 0 <= int(text) < 1 << 16:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m envpull.openenv",
        description="Serve an installed id over OpenEnv's protocol.",
        epilog="\n\n".join((inspect.getdoc(app) or "").split("\n\n")[1:-1]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("id", help="the environment, such as CartPole-v1")
    add("--host", default="127.0.0.1", help="where to listen; there is no login (%(default)s)")
    add("--port", type=port, default=8000, help="(%(default)s)")
    add(
        "--max-sessions",
        type=int,
        default=MAX_SESSIONS,
        metavar="N",
        help="how many environments may be open (%(default)s)",
    )
    add(
        "--max-message-bytes",
        type=int,
        default=MAX_MESSAGE,
        metavar="N",
        help="the largest request (%(default)s)",
    )
    add("--kwarg", type=kwarg, action="append", default=[], metavar="KEY=VALUE", help="for `make`")
    args = parser.parse_args()
    limits = {"max_sessions": args.max_sessions, "max_message_bytes": args.max_message_bytes}
    try:
        served = app(args.id, **{**dict(args.kwarg), **limits})
    except Error as error:
        print(f"error[{error.kind}]: {error}", file=sys.stderr)
        return 1
    uvicorn = importlib.import_module("uvicorn")
    uvicorn.run(served, host=args.host, port=args.port, ws_max_size=args.max_message_bytes)
    return 0


if __name__ == "__main__":
    sys.exit(main())

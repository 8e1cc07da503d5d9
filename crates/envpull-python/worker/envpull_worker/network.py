"""Names the service that a package tried to reach, where the sandbox withholds the network.

Libraries word that failure in many ways, most without the address, and packages often catch it.
"""

import _socket
import sys
import traceback
from typing import Any, List, Optional

from . import failures, withheld
from .causes import is_packages
from .failures import Failure

# The last address that was looked up in vain.
SOUGHT: List[str] = []
MAX_CAUSES = 16


def is_offline() -> bool:
    try:
        _socket.socket(_socket.AF_INET).close()
    except PermissionError:
        return True
    return False


def lack() -> str:
    return f"tried to reach {SOUGHT[0]}, and the sandbox withholds the network"


def explain(error: BaseException) -> Optional[Failure]:
    cause: Optional[BaseException] = error
    for _ in range(MAX_CAUSES):
        if cause is None or not SOUGHT:
            break
        is_refused = isinstance(cause, PermissionError) and cause.filename is None
        if is_refused or isinstance(cause, _socket.gaierror):
            problem = f"the package {lack()} ({failures.summary(error)})"
            hint = withheld.advice("--network")
            return Failure("missing-tool", problem, hint, failures.common_class(error))
        cause = cause.__cause__ or cause.__context__
    return None


def install() -> None:
    """Python's clients all look an address up first, even one that is a number."""
    usual: Any = _socket.getaddrinfo

    def look_up(host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
        if host and port and is_offline():
            SOUGHT[:] = [f"{host.decode() if isinstance(host, bytes) else host}:{port}"]
            if any(is_packages(frame) for frame, _ in traceback.walk_stack(sys._getframe())):
                failures.warn(f"the package {lack()}; {withheld.advice('--network')}")
        return usual(host, port, *args, **kwargs)

    if withheld.WITHHELD:
        _socket.getaddrinfo = look_up
        failures.EXPLAINERS.append(explain)

"""The `envpull` console script.

It lies outside the package because importing that loads Gymnasium and reads the store, which would
take most of a quick command's time.
"""

import importlib.machinery
import importlib.util
import signal
import sys


def main() -> int:
    """Runs the command line in `sys.argv`, and gives the exit code."""
    package = importlib.util.find_spec("envpull")
    folders = package.submodule_search_locations if package else None
    spec = importlib.machinery.PathFinder.find_spec("envpull._native", folders or [])
    if spec is None or spec.loader is None:
        sys.exit("error: envpull's native module is missing; install the package again")
    native = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(native)
    # Python's own handler would only note a Ctrl-C, until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(native.main(sys.argv))

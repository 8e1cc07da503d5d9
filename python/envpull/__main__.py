"""`python -m envpull` is the `envpull` command."""

import signal
import sys

from envpull import _native

if __name__ == "__main__":
    # As in the console script: Ctrl-C ends the command at once, unless it is to be ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(sys.argv))

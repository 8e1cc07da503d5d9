"""`python -m envpull` is the `envpull` command."""

import signal
import sys

from envpull import _native

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(sys.argv))

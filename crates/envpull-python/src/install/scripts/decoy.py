"""Runs as the decoy Python starts. Where uv has started it to build, notes the folder and exits."""

import os
import sys

# uv asks a Python about itself from the folder that uv runs in, and builds from within the source.
is_asked = False
try:
    is_asked = os.path.samefile(".", os.path.dirname(sys.prefix))
    if not is_asked:
        os.symlink(os.getcwd(), os.path.join(sys.prefix, "wanted", str(os.getpid())))
finally:
    if not is_asked:
        os._exit(1)

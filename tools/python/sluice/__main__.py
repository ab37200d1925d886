"""The `sluice` command."""

import os
import signal
import sys

from . import _core


def main() -> int:
    # Python's own settings would hold a signal back until the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.command([os.fsencode(argument) for argument in sys.argv])


if __name__ == "__main__":
    sys.exit(main())

"""The `pocket-agent` commands and their terminal output."""

import signal
import sys


def start() -> None:
    """Ctrl-C waits for the imports, in the middle of which it would print a traceback."""
    pressed = []
    earlier = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    from pocket_agent.cli.main import main

    signal.signal(signal.SIGINT, earlier)
    if pressed:
        sys.exit("Error: Stopped before the end.")
    main()

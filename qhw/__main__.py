"""The process that runs the `qhw` command."""

import gc
import threading

_STARTING_SECONDS = 5


def run() -> None:
    """Rests the collector at the start and the exit, where it would only walk the libraries.

    That is a third of a short command's time.
    """
    gc.disable()
    waking = threading.Timer(_STARTING_SECONDS, gc.enable)
    waking.daemon = True
    waking.start()
    from qhw.cli import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()

"""The entry point of the `callfront` command, and of `python -m callfront`."""

import atexit
import gc
import sys


def main() -> None:
    # Imports and Numba's compiler create many objects that live until exit. With its default settings, the garbage
    # collector would spend a fifth of a small job scanning them, during the run and again on exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        from callfront.cli import app

        app.main()
    except KeyboardInterrupt:  # While the command was still being imported.
        sys.exit(130)


if __name__ == "__main__":
    main()

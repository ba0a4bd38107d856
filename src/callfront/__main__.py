"""The entry point of the `callfront` command, and of `python -m callfront`."""

import atexit
import gc
import sys


def main() -> None:
    # Imports and Numba's compiler make a great many objects that live to the end. Searching them for cycles, as they
    # come and again on exit, is a fifth of a small job.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        from callfront.cli import app

        app.main()
    except KeyboardInterrupt:  # While the command was still being imported.
        sys.exit(130)


if __name__ == "__main__":
    main()

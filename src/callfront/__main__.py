"""The entry point of the `callfront` command, and of `python -m callfront`."""

import atexit
import gc
import io
import os
import sys


def main() -> None:
    # Imports and Numba's compiler create many objects that live until exit. With its default settings, the garbage
    # collector would spend a fifth of a small job scanning them, during the run and again on exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    _make_output_reliable()
    try:
        from callfront.cli import app

        app.main()
    except KeyboardInterrupt:  # While the command was still being imported.
        sys.exit(130)


def _make_output_reliable() -> None:
    # Windows would write to a pipe or a file in a code page that lacks our signs, and that callfront does not read.
    if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
    if sys.stdout is None:  # The caller closed it.
        sys.stdout = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    elif isinstance(raw := getattr(sys.stdout, "buffer", None), io.FileIO):
        # Under PYTHONUNBUFFERED, Python ignores a partial write, so a disk that filled up would go unreported.
        encoding, errors = sys.stdout.encoding, sys.stdout.errors
        sys.stdout = open(raw.fileno(), "w", 1, encoding, errors, closefd=False)  # noqa: SIM115


if __name__ == "__main__":
    main()

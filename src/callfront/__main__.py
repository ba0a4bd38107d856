"""The entry point of the `callfront` command, and of `python -m callfront`."""

import sys


def main() -> None:
    try:
        from callfront.cli import app

        app.main()
    except KeyboardInterrupt:  # While the command was still being imported.
        sys.exit(130)


if __name__ == "__main__":
    main()

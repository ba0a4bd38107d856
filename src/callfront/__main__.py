"""`python -m callfront` is the `callfront` command."""

from callfront.cli.app import main

if __name__ == "__main__":
    main()

"""Turn a missing optional package into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

from callfront.core.errors import InputError


@contextmanager
def needing(requirement: str = "'callfront[ruler]'") -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        raise InputError(f"this needs the package {package}, which is missing; run pip install {requirement}") from None

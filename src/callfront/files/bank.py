"""Banks as JSON."""

from typing import Any

from callfront.banks.bank import Bank
from callfront.core.documents import content_of
from callfront.core.errors import InputError
from callfront.core.matrices import agreed_field
from callfront.core.results import Json

_NOISE = ("noise", "repeat", "false_accept", "false_reject")


def bank_from_json(data: Json, field: int | None = None, **options: Any) -> Bank:
    """`options` replace what the file says about noise."""
    if others := [key for key in options if key not in _NOISE]:
        raise InputError(f"this is a bank, which takes no {' or '.join(others)}; leave that out")
    content = content_of(data, ("target", "sources", "field", "offsets", *_NOISE), newest=3)
    if "sources" not in content:
        raise InputError('the bank has no "sources"; add them, or "sources": [] if there are none')
    size = agreed_field(content.pop("field", None), field)
    return Bank(field=size, **content | options)

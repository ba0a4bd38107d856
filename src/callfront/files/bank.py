"""Banks as JSON."""

from typing import Any

from callfront.banks.bank import Bank
from callfront.core.documents import content_of
from callfront.core.errors import InputError
from callfront.core.matrices import agreed_field
from callfront.core.results import Json


def bank_from_json(data: Json, field: int | None = None, **others: Any) -> Bank:
    if others:
        raise InputError(f"this is a bank, which takes no {' or '.join(others)}; leave that out")
    content = content_of(data, ("target", "sources", "field", "offsets"), newest=2)
    if "sources" not in content:
        raise InputError('the bank has no "sources"; add them, or "sources": [] if there are none')
    size = agreed_field(content.get("field"), field)
    return Bank(content["target"], content["sources"], size, offsets=content.get("offsets"))

"""What a search learnt that spares the checker work, in the form that a certificate's proof holds it."""

from collections.abc import Sequence

import numpy as np

from callfront.core.documents import certificate_of
from callfront.core.fields import Array
from callfront.core.results import Json
from callfront.linear.selection import BCH_BOUND, ProfileSearch
from callfront.linear.symmetry import exchanging_order

_FIRST_KEYS = {"states", "up_to"}  # Those of a proof of version 1.


def hinted_certificate(kind: str, problem: Json, claim: Json, proof: Json) -> Json:
    """A certificate of the lowest version that has all its keys."""
    sides = [proof] if "states" in proof else proof.values()
    newer = claim.keys() & {"count", "x", "z"} or any(side.keys() - _FIRST_KEYS for side in sides)
    return certificate_of(kind, problem, claim, proof) | {"version": 2 if newer else 1}


def count_claim(count: int | None) -> Json:
    return {"count": count} if count else {}


def symmetry_hint(generators: Sequence[Array]) -> Json:
    return {"symmetries": [generator.tolist() for generator in generators]} if generators else {}


def hints_of(search: ProfileSearch, length: int) -> Json:
    """The symmetries and the cyclic order that a search used, unless it set some of the `length` positions aside."""
    pair, generators = search.known.pair, search.symmetries.generators
    if len(pair.kept) != length:
        return {}
    hints = symmetry_hint(generators)
    if BCH_BOUND in search.methods:
        from callfront.linear.bch import bch_cycle

        hints["cycle"] = bch_cycle(pair, generators)[1]
    return hints


def mirror_of(hx: Array, hz: Array) -> list[int] | None:
    """An order of the columns that turns each of two equal or `exchangeable` matrices into the other."""
    return list(range(hx.shape[1])) if np.array_equal(hx, hz) else exchanging_order(hx, hz)

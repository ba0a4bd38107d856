"""The distance of a stabilizer or subsystem code.

A CSS code is searched by its two sides, a dense code on qubits by information sets, and a code over a large field by
supports. Any other is encoded as a linear code, whose lightest word is mapped back to an operator.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from callfront.codes.distance import distance_of
from callfront.codes.hints import count_claim, hinted_certificate
from callfront.codes.lightest import why_bounded
from callfront.codes.results import Distance, ListedWord, Request
from callfront.codes.stabilizers.code import StabilizerCode
from callfront.codes.stabilizers.encodings import Encoding, encoding_of, suits_columns
from callfront.codes.stabilizers.group import Group, group_of
from callfront.codes.stabilizers.hints import css_hints, encoded_hints
from callfront.codes.stabilizers.paulis import pauli_text
from callfront.codes.stabilizers.qubit_sets import MOST_QUBITS, QubitSets
from callfront.codes.stabilizers.supports import Supports
from callfront.core.errors import InputError
from callfront.core.fields import Array
from callfront.core.results import Json
from callfront.linear.elimination import ReductionStopped, stoppable
from callfront.linear.runs import DUAL_CHAINS, FLATS
from callfront.search.driver import Driver

NO_LOGICALS = "With no logical qubit, the distance is the least weight of a stabilizer, as in the tables of codes."
# Above the distance, an operator has several words that take two columns of one qudit. They are listed and dropped.
_SPARE_WORDS = 16
# A certificate's method is only a hint to the checker, and must be one of those for linear codes.
_HINTS = {QubitSets.METHOD: DUAL_CHAINS, Supports.METHOD: FLATS}
_SMALL_FIELD = 16  # Past this size, or its square for a sparse code, a column for each error costs too much.
_LITTLE_WORK = 10_000_000  # Operators that take no longer to try than another method takes to set up.


def stabilizer_distance(code: StabilizerCode, request: Request, driver: Driver) -> Distance:
    known = Distance(
        status="bounded",
        distance=None,
        lower=1,
        upper=None,
        witness=None,
        support=None,
        length=code.length,
        logicals=None,
        at_least=request.at_least,
        holds=None,
        methods=(),
        kind="subsystem" if code.form == "gauge" else "stabilizer",
        field_size=code.field,
    )
    try:
        with stoppable(driver):
            group = group_of(code)
            gauge_qubits = group.gauge_qubits if code.form == "gauge" else None
            known = replace(known, logicals=group.logical_qubits, gauge_qubits=gauge_qubits)
            found, hints = _searched(known, group, request, driver)
    except ReductionStopped:
        return replace(known, stopped=driver.stopped, notes=code.notes)
    result = replace(
        found,
        length=known.length,
        logicals=known.logicals,
        gauge_qubits=known.gauge_qubits,
        at_least=request.at_least,
        holds=request.holds(found.lower, found.upper),
        kind=known.kind,
        certificate=None,
        notes=(*code.notes, *_notes(code, group)),
    )
    if not request.certify or (result.lower and result.witness is None):
        return result
    states = []
    if result.lower is not None and result.lower > 1:
        method = result.methods[-1] if result.methods else FLATS
        method = _HINTS.get(method, method)
        states.append({"dimension": result.lower - 2, "rank": result.lower - 2, "method": method})
    claim = result.claim("distance", "lower", "upper", "witness", "logicals") | {"side": None}
    claim |= count_claim(result.count)
    if request.each_side and None not in (result.x, result.z):
        claim |= result.claim("x", "z")
    proof = {"only": {"states": states} | hints}
    return replace(result, certificate=hinted_certificate("code_distance", code.to_problem(), claim, proof))


def _searched(known: Distance, group: Group, request: Request, driver: Driver) -> tuple[Distance, Json]:
    """The result, and the hints that its certificate gives the checker."""
    if not (group.css and group.logical_qubits and not group.gauge_qubits):
        if request.each_side:
            raise InputError("sides needs a CSS code with logical qubits and no gauge qubits; leave it out")
        return _one_sided(known, group, request, driver)
    x, z = np.split(group.checks, 2, axis=1)
    sides = {"hx": x[x.any(axis=1)], "hz": z[z.any(axis=1)]}
    found = distance_of(group.field, sides, replace(request, count=False, list_up_to=None), driver)
    hints = css_hints(found.certificate["proof"], group.length) if found.certificate else {}
    if found.witness is not None:
        part = np.array(found.witness)
        found = _with_witness(found, np.r_[part, 0 * part] if found.side == "x" else np.r_[0 * part, part])
    if not request.count or found.status != "optimal":
        return found, hints
    # The two sides miss the operators that mix X and Z.
    counted, count_hints = _one_sided(known, group, replace(request, each_side=False), driver)
    kept = {name: getattr(counted, name) for name in ("status", "stopped", "count", "words", "all_listed")}
    return replace(found, **kept), hints | count_hints


def _direct_search(group: Group, request: Request) -> QubitSets | Supports | None:
    """A search of the operators themselves, unless none applies or an encoding should be quicker."""
    if request.list_up_to or (group.gauge_qubits and not group.logical_qubits):  # The latter may have nothing to find.
        return None
    q, n = group.field.size, group.length
    if q > (_SMALL_FIELD**2 if group.sparse else _SMALL_FIELD) and (request.count or not group.css):
        return Supports(group, request.at_least, request.count)
    if q > 2 or n > (MOST_QUBITS // 8 if group.sparse else MOST_QUBITS) or request.count:
        return None
    if request.upper_only:
        return None if group.sparse or group.css else QubitSets(group, request.at_least, request.seed, upper_only=True)
    search = QubitSets(group, request.at_least, request.seed)
    work, heaviest = search.work_ahead, min(search.upper, request.at_least or search.upper) - 1
    return None if work > _LITTLE_WORK and (group.css or suits_columns(group, heaviest, work)) else search


def _one_sided(known: Distance, group: Group, request: Request, driver: Driver) -> tuple[Distance, Json]:
    search = _direct_search(group, request)
    if search is None:
        encoding = encoding_of(group, request.count)
        found = _encoded(encoding, request, driver)
        return found, encoded_hints(found.certificate["proof"], encoding) if found.certificate else {}
    driver.run_kept(search, search.METHOD)
    proved = search.lower == search.upper
    complete = proved and not (request.count and search.count is None)
    found = replace(
        _with_witness(known, search.witness),
        status="optimal" if complete else "bounded",
        stopped=None if complete else why_bounded(request, request.holds(search.lower, search.upper), driver),
        distance=search.upper if proved else None,
        lower=search.lower,
        methods=(search.METHOD,),
        count=search.count,
    )
    return found, {}


def _encoded(encoding: Encoding, request: Request, driver: Driver) -> Distance:
    scale, at_least, up_to = encoding.scale, request.at_least, request.list_up_to
    scaled = replace(
        request,
        at_least=at_least and scale * (at_least - 1) + 1,
        list_up_to=up_to and scale * up_to,
        most_listed=request.most_listed * (_SPARE_WORDS if scale == 1 else 1),
    )
    found = distance_of(encoding.field, encoding.given, scaled, driver)
    if found.witness is None or found.lower is None:
        return found
    # A word that is not yet a lightest one may take two columns of a qudit, and then its operator is lighter.
    found = _with_witness(replace(found, lower=-(-found.lower // scale)), encoding.operator(np.array(found.witness)))
    if found.lower == found.upper:
        found = replace(found, distance=found.upper)
        if not request.count:
            found = replace(found, status="optimal", stopped=None)
    if found.words is None:
        return found
    words = tuple(islice(_operators(encoding, found.words), request.most_listed + 1))
    return replace(
        found, words=words[: request.most_listed], all_listed=found.all_listed and len(words) <= request.most_listed
    )


def _with_witness(found: Distance, operator: Array) -> Distance:
    x, z = operator.reshape(2, -1)
    support = tuple((x | z).nonzero()[0].tolist())
    pauli = pauli_text(x, z, found.field_size)
    return replace(found, witness=tuple(operator.tolist()), support=support, upper=len(support), pauli=pauli)


def _operators(encoding: Encoding, words: tuple[ListedWord, ...]) -> Iterator[ListedWord]:
    """Each operator once. Its entry on a qudit is x + q·z."""
    q, n = encoding.field.size, encoding.x.shape[1]
    for word in words:
        if len({column % n for column in word.support}) * encoding.scale == word.weight:
            entries = np.zeros(encoding.x.size, np.int64)
            entries[list(word.support)] = word.entries
            x, z = encoding.operator(entries).reshape(2, n)
            (support,) = (x | z).nonzero()
            yield ListedWord(
                weight=len(support),
                support=tuple(support.tolist()),
                entries=tuple((x + q * z)[support].tolist()),
                pauli=pauli_text(x, z, q),
            )


def _notes(code: StabilizerCode, group: Group) -> Iterator[str]:
    if not group.logical_qubits:
        yield NO_LOGICALS
    idle = np.flatnonzero(~code.rows.reshape(-1, code.length).any(axis=0))
    if len(idle):
        others = f", nor on {len(idle) - 1:,} more" if len(idle) > 1 else ""
        yield f"No generator acts on qubit {idle[0]}{others}."

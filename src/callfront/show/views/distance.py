"""The view of a distance, and the notation and lists of words that the other views of codes share with it."""

from typing import TYPE_CHECKING

from callfront.codes.results import UPPER_ONLY, Distance
from callfront.core.numbers import counted
from callfront.show.cells import between, listed
from callfront.show.marks import BLUE, bars, frame
from callfront.show.view import USUAL_SIZE, Figure, Table, View, methods_note, search_status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from callfront.codes.weights import Weights

_NOT_CSS = (
    "If these are the X and Z halves of a non-CSS code, give them side by side with --symplectic (symplectic=), "
    "or as Pauli strings."
)
# For each kind of input: what its witness is called, and what its positions are.
_WORDS = {
    "css": ("logical operator", "qubit"),
    "stabilizer": ("logical operator", "qubit"),
    "subsystem": ("dressed logical operator", "qubit"),
    "checks": ("undetected logical error", "position"),
    "error_model": ("undetected logical error", "error mechanism"),
    "circuit": ("undetected logical error", "error mechanism"),
    "classical": ("codeword", "position"),
}


def parameters(*numbers: object, field: int = 2, quantum: bool = False) -> str:
    """A code as the literature writes it, with "?" for what is not known.

    >>> parameters(7, 4, 3), parameters(756, 16, span(26, 34), quantum=True), parameters(11, None, field=3)
    ('[7, 4, 3]', '[[756, 16, 26–34]]', '[11, ?]_3')
    """
    inner = ", ".join("?" if number is None else str(number) for number in numbers)
    return (f"[[{inner}]]" if quantum else f"[{inner}]") + ("" if field == 2 else f"_{field}")


def span(lower: int | None, upper: int | None) -> str:
    """A whole number that is known to lie within these bounds."""
    if upper is None:
        return "?" if lower is None else f"≥{lower}"
    return f"≤{upper}" if lower is None else str(upper) if lower == upper else f"{lower}–{upper}"


def with_verdict(result: "Distance | Weights", answer: str) -> str:
    """The headline, led by the reply to `at_least` if that was asked."""
    if result.at_least is None:
        return answer
    verdicts = {
        True: "Yes, the distance is at least",
        False: "No, the distance is below",
        None: "It is not known whether the distance is at least",
    }
    return f"{verdicts[result.holds]} {result.at_least}: {answer}"


def count_sentences(result: "Distance | Weights", noun: str) -> list[str]:
    lines = [] if result.count is None else [f"It has {counted(result.count, noun)} of least weight."]
    if result.words is not None:
        whole = "that is all of them" if result.all_listed else "there may be more"
        lines.append(f"Listed {counted(len(result.words), noun)} up to the weight asked for; {whole}.")
    return lines


def words_tables(result: "Distance | Weights", field: int) -> list[Table]:
    if result.words is None:
        return []
    fields = ["weight", "support", "entries"]
    fields += [name for name in ("side", "pauli") if result.words and getattr(result.words[0], name)]
    table = Table.of_fields("words", "The lightest first, with positions from 0", result.words, *fields)
    return [table.printed(most=10, without=["entries"] if field == 2 or "pauli" in fields else [])]


def distance_view(result: Distance) -> View:
    noun, position = _WORDS[result.kind]
    if result.kind in ("stabilizer", "subsystem") and result.logicals == 0:
        noun = "stabilizer"
    named = f"{result.side.upper()} logical" if result.side else noun
    support, entries = result.support or (), _entries(result)
    sides = [(f"{side} distance", value) for side, value in (("X", result.x), ("Z", result.z)) if value]
    if result.status == "optimal" and result.upper is None:
        answer, summary = _no_distance(result)
    else:
        answer, summary = with_verdict(result, _headline(result)), []
        if position != "qubit" and result.kind != "classical":
            logicals = "" if result.logicals is None else f" and {counted(result.logicals, 'logical')}"
            summary.append(f"It has {counted(result.length, position)}{logicals}.")
        if sides:
            summary.append(", ".join(f"{name} {value}" for name, value in sides) + ".")
        if support and not result.faults:
            start = f"{named[0].upper()}{named[1:]} of weight {result.upper}"
            ones = set(entries) == {1}
            places = support if ones else [f"{at}:{entry}" for at, entry in zip(support, entries, strict=True)]
            where = f": {result.pauli}" if result.pauli else f", at {position}s from 0: {listed(places, None)}"
            summary.append(start + where)
        summary += count_sentences(result, noun)

    def draw(ax: "Axes") -> None:
        ax.vlines(support, 0, 1, color=BLUE, linewidth=1.2)
        ax.plot(support, [1] * len(support), "o", color=BLUE)
        frame(ax, position, "", whole="x")
        ax.set(xlim=(-0.5 - result.length / 100, result.length * 1.01 - 0.5), ylim=(0, 1.3), yticks=[])
        ax.spines["left"].set_visible(False)

    title = f"The lightest {named} found"
    bounds = None if result.upper is None else (result.lower or 1, result.upper)
    caption = "The distance: the least weight of an error that passes the checks."
    figures = [Figure("witness", f"{title}, of weight {result.upper}.", draw, (USUAL_SIZE[0], 1.4))] if support else []
    reductions = [f"The lower bound relies on: {'; '.join(result.reductions)}."] if result.reductions else []
    fields = ("length", "logicals", "distance", "lower", "upper", "x", "z")
    return View(
        answer=answer,
        summary=summary,
        status=search_status(result, f"the distance is {_bounds(result)}"),
        figures=[*figures, bars("distance", caption, "weight", [("distance", bounds), *sides])],
        tables=[
            *words_tables(result, result.field_size),
            Table.of_fields("distance", "The code", [result], *fields),
            Table.of(
                "witness", title, ("position", "entry"), zip(support, entries, strict=True), on_page=not result.faults
            ),
            *_fault_tables(result),
        ],
        notes=[*result.notes, *reductions, *methods_note(result.methods)],
    )


def _headline(result: Distance) -> str:
    only_upper = result.stopped == UPPER_ONLY and result.lower != result.upper and (result.lower or 1) == 1
    distance = span(None if only_upper else result.lower, result.upper)
    if result.kind in ("circuit", "error_model", "checks"):
        return f"{'Distance' if result.kind == 'checks' else 'Circuit distance'} {distance}"
    return _code(result, distance)


def _code(result: Distance, *distance: str) -> str:
    quantum = result.kind != "classical"
    code = parameters(result.length, result.logicals, *distance, field=result.field_size, quantum=quantum)
    gauge = "gauge qubit" if result.field_size == 2 else "gauge qudit"
    return f"{code} with {counted(result.gauge_qubits, gauge)}" if result.gauge_qubits else code


def _no_distance(result: Distance) -> tuple[str, list[str]]:
    if result.kind in ("circuit", "error_model", "checks"):
        return "There is no distance: no error that passes the checks flips an observable.", []
    if result.kind == "classical":
        return f"{_code(result)}: there is no nonzero codeword, and so no distance.", []
    summary = ["Every error that passes the checks is trivial.", *([_NOT_CSS] if result.kind == "css" else [])]
    return f"{_code(result)}: there is no logical qubit, and so no distance.", summary


def _bounds(result: Distance) -> str:
    if result.upper is None:
        return f"at least {result.lower or 1}, if there is one"
    return between(result.lower or 1, result.upper)


def _entries(result: Distance) -> list[object]:
    """The witness at each position of its support. A stabilizer code's witness is [x | z], and has two for a qubit."""
    support, witness, n = result.support or (), result.witness, result.length
    if witness is None:
        return [1] * len(support)
    if len(witness) == n:
        return [witness[at] for at in support]
    pairs = [(witness[at], witness[n + at]) for at in support]
    return ["IXZY"[x + 2 * z] if result.field_size == 2 else (x, z) for x, z in pairs]


def _fault_tables(result: Distance) -> list[Table]:
    if not result.faults:
        return []
    fields = ("error", "tick", "instruction", "flips", "place", "detectors", "observables")
    title = f"An undetected logical error of {counted(len(result.faults), 'fault')}"
    placed = any(fault.place for fault in result.faults)
    table = Table.of_fields("faults", title, result.faults, *fields)
    return [table.printed(most=100, without=["detectors", "observables"] if placed else [])]

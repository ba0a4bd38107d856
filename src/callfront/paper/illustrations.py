"""The figures of the frontier (1, 2, 4 and 5) and a source's information against its value (Table 1)."""

from importlib.util import find_spec
from typing import Any

import numpy as np

import callfront as cf
from callfront.paper.item import Parts, Setting
from callfront.paper.results import Chart, Series
from callfront.paper.rows import exact, holds, seeded, unjudged

_SUCCESS = "success probability s"
_ANSWERS, _LISTED = 256, 16
# A source's name, its job in the experiment `messages`, the chance of a reveal, and the paper's bits and accuracy.
_TABLE_1 = (
    ("balanced partition", "partition", None, "4.0", "1.000000"),
    ("reveal–erasure 0.50", "reveal-0.50", 0.5, "4.0", "0.531250"),
    ("reveal–erasure 0.55", "reveal-0.55", 0.55, "4.4", "0.578125"),
    ("uninformative", "uninformative", 0.0, "0.0", "0.062500"),
)


def figure_1(setting: Setting) -> Parts:
    """The figure is a diagram of the model, so this runs the model on the protocol of Appendix D.2."""
    task = cf.Task([8, 1, 1], sources={"third": [0, 0, 1]})
    protocol = cf.price(task, verifications=1, success=1, threads=setting.threads)
    runs = [protocol.run(lambda _, w=world: int(w == 2), lambda y, w=world: y == w) for world in range(3)]  # type: ignore[misc]
    note = "Figure 1 is a diagram without numbers. These rows run its loop on the protocol of Appendix D.2."
    yield holds("each world ends with its answer", (run.answer == world for world, run in enumerate(runs)), note=note)
    yield exact("verifications N, at most", 1, max(run.verifications for run in runs))
    yield exact("auxiliary information B, bits", 0.2, cf.audit(task, protocol).information, tolerance=1e-9)


def figure_2(setting: Setting) -> Parts:
    task = cf.Task(np.arange(1, 9) ** -1.2)
    ideal = cf.frontier(task, verifications=1, points=setting.size(1000, 200)).curve or ()
    successes, bits = tuple(point.success for point in ideal), tuple(point.bits for point in ideal)
    series = [Series(name="information, bits", x=successes, y=bits)]
    for order, printed in (("interleaved", "0.28"), ("source-first", "0.35")):
        price = cf.price(task, verifications=1, designed=True, order=order, threads=setting.threads)
        calls = tuple(map(price.at, successes))
        excess = np.subtract(calls, bits)
        yield exact(f"largest excess of {order} calls", printed, excess.max())
        yield holds(f"{order}: the calls are never below the bits", excess >= -1e-9)
        series.append(Series(name=f"{order} calls", x=successes, y=calls))
    title = "Zipf prior on 8 answers, one verification"
    yield Chart(title=title, x_label=_SUCCESS, y_label="bits, or expected calls", series=tuple(series))


def figure_4(setting: Setting) -> Parts:
    task = cf.Task([0.8, 0.1, 0.1])
    ideal = cf.frontier(task, verifications=1, points=setting.size(100, 30)).curve or ()
    successes, bits = tuple(point.success for point in ideal), tuple(point.bits for point in ideal)
    plain = tuple(
        cf.converse(task, verifications=1, success=s, reference=task.prior).reference_bound
        for s in setting.each(successes)
    )
    yield exact("price of zero error, bits", 0.2, bits[-1], tolerance=1e-9)
    yield exact("its bound at r = q, bits", "0.1520", plain[-1])
    yield holds("the bound at r = q is below the frontier", np.subtract(bits, plain) >= -1e-9)
    series = Series(name="exact", x=successes, y=bits), Series(name="r = q", x=successes, y=plain, style="dashed")
    yield Chart(title="q = (0.8, 0.1, 0.1), one verification", x_label=_SUCCESS, y_label="bits", series=series)


def figure_5(setting: Setting) -> Parts:
    example = cf.separation(0.01, error=0.0001)
    yield exact("source-first at ε = 0.01, bits", "0.9900", example.source_first)
    yield exact("interleaved at ε = 0.01, bits", "0.0793", example.interleaved)
    flips = tuple(np.geomspace(0.002, 0.45, 81).tolist())
    points = [cf.separation(flip, error=flip**2) for flip in flips]
    series = (
        Series(name="source-first", x=flips, y=tuple(point.source_first for point in points)),
        Series(name="interleaved", x=flips, y=tuple(point.interleaved for point in points)),
    )
    title = "A fair bit, one noisy verification, error ε²"
    yield Chart(title=title, x_label="flip probability ε", y_label="bits", series=series, x_scale="log")


def table_1(setting: Setting) -> Parts:
    trains = not setting.quick and find_spec("torch") is not None
    for name, job, reveal, bits, accuracy in _TABLE_1:
        task = cf.Task(sources={"message": _messages(reveal)}, kinds={"message": "noisy"})
        best = cf.plan(task, calls=1, verifications=_LISTED - 1, threads=setting.threads)
        yield exact(f"{name}: bits", bits, cf.audit(task, best, slack=False).information)
        yield exact(f"{name}: oracle accuracy", accuracy, best.success)
        what = f"{name}: learned accuracy"
        if trains:
            runs = setting.run_verb(cf.experiment, "messages", only=job, threads=1).channels[0].accuracies
            note = f"The interval of a learned accuracy is the range of our {len(runs)} runs."
            yield seeded(what, accuracy, float(np.mean(runs)), (min(runs), max(runs)), note=note)
        else:
            note = "The learned column takes a full run and the extra: pip install 'callfront[ruler]'."
            yield unjudged(what, accuracy, "not run", note=note)


def _messages(reveal: float | None) -> Any:
    """Answers × messages. With `reveal` None the message is the answer's group; otherwise the answer or an erasure."""
    if reveal is None:
        return np.eye(_ANSWERS // _LISTED).repeat(_LISTED, axis=0)
    return np.column_stack((reveal * np.eye(_ANSWERS), np.full(_ANSWERS, 1 - reveal)))

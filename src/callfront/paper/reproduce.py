"""The verb `reproduce`."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from callfront.core.documents import PathLike
from callfront.core.errors import InputError, Interrupted, needing
from callfront.core.numbers import count
from callfront.paper.catalogue import chosen
from callfront.paper.item import Item, Setting, Stopped, Training
from callfront.paper.results import Chart, Reproduction, Section, Series
from callfront.paper.rows import Row
from callfront.search.driver import INTERRUPTED, AnyExecutor, Driver

_QUICK_TRAINING = {"steps": 2, "batch": 8, "secrets": 2}
_CLASSES = Section, Row, Chart, Series  # What a checkpoint may hold.
_SHORTENED = "The training was shortened, so these are not the paper's runs and nothing is judged."


def reproduce(
    *items: str | Sequence[str],
    quick: bool = False,
    list: bool = False,
    seed: int = 0,
    neural: bool = False,
    folder: PathLike = "models",
    steps: int | None = None,
    batch: int | None = None,
    secrets: int | None = None,
    device: str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
    checkpoint: PathLike | None = None,
) -> Reproduction:
    """Recompute the statements, tables, figures and studies of *Verification with Transfer*, beside its values.

    A row `matches` or is `wrong` where the value is exact, and `agrees` or `differs` where it depends on seeds.
    Timings are `quoted`. With no `items` it runs all but the neural ones, in a few minutes; `quick` draws fewer
    instances, and `list` only names the items. `neural` adds the networks, which take days on a few cores and
    resume from `folder`. If `quick`, `steps`, `batch` or `secrets` shortens them, their rows are `unjudged`.

    >>> row = reproduce("figure-5").items[0].rows[0]
    >>> row.theirs, row.ours, row.verdict
    ('0.9900', '0.99000', 'matches')
    """
    seed = count("seed", seed)
    asked, skipped = chosen(_names(items), neural or list)
    sizes = {"steps": steps, "batch": batch, "secrets": secrets}
    shortened = {key: count(key, value, 1) for key, value in sizes.items() if value is not None}
    if not neural and (shortened or device is not None):
        raise InputError(f"{next(iter(shortened), 'device')} applies to the neural runs; add --neural (neural=True)")
    if list:
        return Reproduction(
            items=tuple(Section(name=i.name, title=i.title, neural=i.neural) for i in asked), listed=True
        )
    networks = [item for item in asked if item.neural]
    if networks:
        with needing():
            import torch  # noqa: F401  # If the extra is missing, say so before the other items take minutes.
    with Driver(time_limit, threads) as driver:
        groups = _groups(item for item in asked if not item.neural)
        driver.spread(executor, checkpoint, "reproduce", [item.name for item in asked], quick=quick, seed=seed)
        jobs = [(group, quick, seed) for group in groups]
        found = driver.map(_run_group, jobs, classes=_CLASSES)
    done = {section.name: section for sections in found for section in sections or ()}
    # The networks train outside the driver's block, since they save their own progress in `folder`.
    shortened = (_QUICK_TRAINING if quick else {}) | shortened
    training = Training(folder=folder, device=device, shortened=shortened, executor=executor)
    setting = Setting(threads=threads, training=training, driver=driver)
    try:
        for section in filter(None, (_section(item, setting) for item in networks)):
            done[section.name] = _unjudged(section) if shortened else section
    except KeyboardInterrupt:
        driver.stopped = INTERRUPTED
    sections = tuple(done[item.name] for item in asked if item.name in done)
    result = Reproduction(
        items=sections,
        skipped=tuple(item.name for item in skipped),
        unfinished=tuple(item.name for item in asked if item.name not in done),
        quick=quick,
        seed=seed,
        stopped=driver.stopped,
    )
    verdicts: dict[str, Any] = dict(Counter(row.verdict for section in sections for row in section.rows))
    return driver.deliver(replace(result, **verdicts))


def _names(items: Iterable[str | Sequence[str]]) -> Iterator[Any]:
    for item in items:
        yield from item if isinstance(item, list | tuple) else [item]


def _groups(items: Iterable[Item]) -> list[list[Item]]:
    """Group the items by module. Those of one module share studies, so they must run on one worker."""
    groups = defaultdict(list)
    for item in items:
        groups[item.run.__module__].append(item)
    return list(groups.values())


def _run_group(job: tuple[list[Item], bool, int], driver: Driver) -> tuple[Section, ...]:
    items, quick, seed = job
    setting = Setting(quick=quick, seed=seed, threads=driver.threads, driver=driver)
    sections = driver.map(lambda item, _: _section(item, setting), items, "items", _CLASSES, [items[0].name])
    return tuple(filter(None, sections))


def _section(item: Item, setting: Setting) -> Section | None:
    """Run one item. The result is None if a time limit or Ctrl-C cut it short."""
    start = time.perf_counter()
    if setting.driver.should_stop(partial(str, item.name)):
        return None
    try:
        parts = list(setting.each(item.run(setting)))
    except Stopped:
        return None
    except Interrupted:  # Ctrl-C came during one of the verbs that the item calls.
        setting.driver.stopped = INTERRUPTED
        return None
    return Section(
        name=item.name,
        title=item.title,
        neural=item.neural,
        rows=tuple(part for part in parts if isinstance(part, Row)),
        charts=tuple(part for part in parts if isinstance(part, Chart)),
        seconds=time.perf_counter() - start,
    )


def _unjudged(section: Section) -> Section:
    rows = tuple(replace(row, interval=None, verdict="unjudged", note=_SHORTENED) for row in section.rows)
    charts = tuple(replace(chart, title=f"{chart.title} (shortened training)") for chart in section.charts)
    return replace(section, rows=rows, charts=charts)

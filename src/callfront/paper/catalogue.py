"""Every item, in the order of the listing, and how a user's names select them."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from callfront.core.errors import InputError, quoted
from callfront.paper import baselines, illustrations, planner, ruler_banks, statements, stress, undersampling
from callfront.paper.item import Item
from callfront.paper.neural import degrees, in_context, in_weight

ITEMS = (
    *statements.ITEMS,
    Item("table-1", "Source quantity against value (Appendix L)", illustrations.table_1),
    Item("table-2", "The planner beside GHWs on 27 banks", planner.table_2),
    Item("table-3", "Local search against the best baseline", baselines.table_3),
    Item("table-4", "Intervals and times of local search", baselines.table_4),
    Item("table-5", "The span learner under label noise", stress.table_5),
    Item("table-6", "The span learner under biased training", stress.table_6),
    Item("table-7", "In-weight acquisition", in_weight.table_7, neural=True),
    Item("table-8", "The capacity sweep at d = 8", in_context.table_8, neural=True),
    Item("table-9", "Curricula at the zero-error split", in_context.table_9, neural=True),
    Item("table-10", "Which bit is lost", degrees.table_10, neural=True),
    Item("table-11", "XOR degrees and bits used", degrees.table_11, neural=True),
    Item("figure-1", "The loop of calls and verifications", illustrations.figure_1),
    Item("figure-2", "Information and call frontiers for a Zipf prior", illustrations.figure_2),
    Item("figure-3", "The frontier as a ruler", in_context.figure_3, neural=True),
    Item("figure-4", "The optimised bound beyond uniform priors", illustrations.figure_4),
    Item("figure-5", "Order matters under a noisy verifier", illustrations.figure_5),
    Item("figure-6", "Scaling with sources and nuisance", planner.figure_6),
    Item("figure-7", "Every bank of the external comparison", planner.figure_7),
    Item("figure-8", "Yield under label noise", stress.figure_8),
    Item("figure-9", "Yield under biased training", stress.figure_9),
    Item("figure-10", "Diversity for the in-weight learner", in_weight.figure_10, neural=True),
    Item("figure-11", "Use against dimension, with the scratchpads", in_context.figure_11, neural=True),
    Item("figure-12", "Capacity at d = 8", in_context.figure_12, neural=True),
    Item("study-p2", "Baselines and budget matching", baselines.study_p2),
    Item("study-p3", "Learning from few examples", undersampling.study_p3),
    Item("study-p4", "Scaling and exact checks", planner.study_p4),
    Item("study-r3", "Label noise and repeated measurements", stress.study_r3),
    Item("study-r4", "Biased training and a shifted prior", stress.study_r4),
    Item("study-r5", "Replay of the stress studies", stress.study_r5),
    Item("section-4", "What the neural runs' banks deliver, and their Bayes losses", ruler_banks.section_4),
    Item("appendix-t", "The predictions P1, P2, L1 and L2", degrees.appendix_t, neural=True),
)
_PLURALS = {"studies": "study", "appendices": "appendix", "corollaries": "corollary"}


def named(name: str) -> list[Item]:
    """The item of this name, or all that continue it after a hyphen. It may be spelt as in the paper.

    >>> [item.name for spelling in ("Table 1", "P.3") for item in named(spelling)]
    ['table-1', 'study-p3']
    """
    plain = re.sub(r"[\s_-]+|(?<=[a-z]{3})(?=\d)", "-", name.strip().lower().replace(".", ""))
    for start in (plain, f"study-{plain}", _PLURALS.get(plain, plain.removesuffix("s"))):
        if found := [item for item in ITEMS if f"{item.name}-".startswith(f"{start}-")]:
            return found
    near = get_close_matches(plain[:100], [item.name for item in ITEMS], 1)
    hint = f"did you mean {near[0]}? " if near else ""
    raise InputError(f"there is no item {quoted(name)}; {hint}`callfront reproduce --list` shows them all")


def chosen(names: Iterable[str], neural: bool) -> tuple[list[Item], list[Item]]:
    """The items to run, and the neural ones that were left out because `neural` is False."""
    asked: set[Item] = set()
    for name in names:
        if not isinstance(name, str):
            raise InputError(f'an item is {quoted(name)}; give each name as its own text, such as "table-1"')
        found = named(name)
        if not neural and all(item.neural for item in found):
            raise InputError(f"{found[0].name} trains networks for hours; add --neural (neural=True) to run it")
        asked.update(found)
    items = [item for item in ITEMS if item in asked or not asked]
    return [item for item in items if neural or not item.neural], [item for item in items if item.neural and not neural]

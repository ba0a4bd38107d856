"""Every statement holds, on instances where it says something. tests/paper/test_faults.py makes each row fail."""

from functools import cache

import pytest

from callfront.paper.item import Setting
from callfront.paper.statements import ITEMS

NAMED = {item.name: item for item in ITEMS}


def rows_of(name, seed=0):
    return list(NAMED[name].run(Setting(quick=True, seed=seed, threads=1)))


honest = cache(rows_of)


def test_every_numbered_result_has_an_item():
    numbered = [name for name in NAMED if name.split("-")[0] in ("proposition", "theorem", "lemma", "corollary")]
    assert [int(name.split("-")[1]) for name in numbered] == list(range(1, 15))


@pytest.mark.parametrize("name", NAMED)
def test_it_holds_and_is_not_vacuous(name):
    assert [row for row in honest(name) if row.verdict in ("wrong", "differs")] == []
    assert [row.what for row in honest(name) if row.ours == "no case"] == []
    assert all(int(row.ours) > 0 for row in honest(name) if row.what.startswith("of these"))


def test_the_seed_alone_decides_the_draws():
    assert rows_of("study-i") == honest("study-i") != rows_of("study-i", seed=1)

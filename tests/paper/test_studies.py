from itertools import combinations

import numpy as np
import pytest

import callfront as cf
from callfront.paper import gf2
from callfront.paper.catalogue import ITEMS
from callfront.paper.statements import ITEMS as STATEMENTS

OWN = [item.name for item in ITEMS if item not in STATEMENTS and not item.neural]


@pytest.fixture(scope="module")
def quick():
    return cf.reproduce(OWN, quick=True, threads=1)


def test_every_exact_value_matches(quick):
    assert quick.with_verdict("wrong") == [] and quick.matches > 50
    assert all(item.rows for item in quick.items) and [item.name for item in quick.items] == OWN


def test_the_figures_have_curves(quick):
    drawn = {item.name: item.charts for item in quick.items if item.charts}
    assert set(drawn) == {f"figure-{number}" for number in (2, 4, 5, 6, 7, 8, 9)}
    for series in (series for charts in drawn.values() for chart in charts for series in chart.series):
        assert len(series.x) == len(series.y) > 0 and np.isfinite(series.y).all()
    assert quick.to_html().count("<svg") == len(drawn) + 1


def test_times_and_the_peers_column_are_never_judged(quick):
    rows = [
        row for item in quick.items for row in item.rows if row.what.endswith((", ms", "seconds")) or "GHWs" in row.what
    ]
    assert len(rows) > 20 and {row.verdict for row in rows} == {"quoted"}


def test_most_seeded_values_agree(quick):
    assert quick.agrees > 8 * quick.differs


@pytest.mark.parametrize(
    ("name", "what"), [("study-p2", "clustered: mean optimal total C*"), ("study-r3", "mean clean cap C*")]
)
def test_the_inferred_cluster_fits_the_papers_total_best_and_is_said_to_be_inferred(quick, name, what):
    (rows,) = (item.rows for item in quick.items if item.name == name)
    (ours,) = (row for row in rows if row.what == what)
    others = [abs(float(row.ours) - float(row.theirs)) for row in rows if "if the cluster had" in row.what]
    assert "inferred" in ours.note and abs(float(ours.ours) - float(ours.theirs)) < min(others)


def test_an_item_depends_on_its_seed_and_not_on_its_company(quick):
    alone, other = (cf.reproduce("table-6", quick=True, seed=seed).items[0] for seed in (0, 1))
    assert alone in quick.items and other.rows != alone.rows


def test_the_states_are_the_spans_of_the_images():
    for images in np.random.default_rng(0).integers(2, size=(10, 7, 4)):
        spans = set()
        for subset in (subset for size in range(5) for subset in combinations(gf2.packed(images), size)):
            span = {0}
            for word in subset:
                span |= {member ^ word for member in span}
            spans.add(frozenset(span))
        assert gf2.generated_subspaces(images) == len(spans)

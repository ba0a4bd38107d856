import json

import numpy as np
import pytest

import callfront as cf
from callfront.policies.forest import forest_from_json
from callfront.selection.forest import fit_forest, leaves_of


def logged(rows, seed=0):
    """Features, and targets that depend on a number, on whether another is missing, and on a category."""
    random = np.random.default_rng(seed)
    size, gap, noise = random.lognormal(0, 5, (3, rows))
    gap[random.random(rows) < 0.3] = np.nan
    topic = random.integers(30, size=rows)
    sources = {"size": size, "gap": gap, "noise": noise, "topic": [f"t{code}" for code in topic], "flat": [1] * rows}
    targets = np.column_stack([size > 1, np.isnan(gap), topic % 2]).astype(float)
    return cf.Task(prior=np.ones(rows), sources=sources), sources, targets


@pytest.mark.parametrize("copies", [1, 7])
def test_the_weights_predict_new_rows(copies):
    (task, _, targets), (new, _, truth) = logged(500), logged(100, seed=1)
    forest = fit_forest(task.sources, np.tile(targets, copies), trees=30).forest
    weights = np.array([forest.weights(leaves) for leaves in leaves_of(forest, new.sources, 100)])
    assert np.allclose(weights.sum(axis=1), 1)
    assert np.abs(weights @ targets - truth).mean() < 0.1  # Equal weights give 0.47.
    assert "flat" not in forest.sources


def test_a_stored_forest_sends_each_logged_row_to_its_own_leaves():
    task, sources, targets = logged(600)
    fitted = fit_forest(task.sources, targets, trees=8, sample=0.6, least_leaf=2).forest
    forest = forest_from_json(json.loads(json.dumps(fitted.to_json(), allow_nan=False)))
    assert np.array_equal(leaves_of(forest, task.sources, 600), fitted.logged_leaves)
    for row in range(40):
        leaves = forest.leaves(forest.values({name: str(column[row]) for name, column in sources.items()}.get))
        shared = fitted.logged_leaves == fitted.logged_leaves[row]
        assert shared.sum(axis=0).min() >= 2
        assert np.allclose(forest.weights(leaves), (shared / shared.sum(axis=0)).mean(axis=1))


def test_groups_are_left_out_together_and_the_seed_fixes_the_forest():
    task, _, targets = logged(60)
    first, again, other = (
        fit_forest(task.sources, targets, groups=np.arange(60) // 6, trees=5, sample=0.7, seed=seed)
        for seed in (1, 1, 2)
    )
    by_group = first.out_of_bag.reshape(10, 6, 5)
    assert (by_group == by_group[:, :1]).all() and (by_group[:, 0].sum(axis=0) == 3).all()
    assert first.forest.to_json() == again.forest.to_json() != other.forest.to_json()


def test_without_features_every_row_weighs_the_same():
    forest = forest_from_json(fit_forest([], np.eye(4), trees=2).forest.to_json())
    assert forest.weights(forest.leaves(forest.values({}.get))).tolist() == [0.25] * 4


def test_a_word_for_a_number_is_refused_and_an_unseen_category_is_missing():
    task, _, targets = logged(100)
    forest = fit_forest(task.sources, targets, trees=5).forest
    replies = {"size": 1, "gap": None, "noise": "2", "topic": "new"}
    assert np.isnan(forest.values(replies.get)[-1])
    with pytest.raises(cf.InputError, match="'size' is 'big'"):
        forest.values((replies | {"size": "big"}).get)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data["trees"][0].reverse(),
        lambda data: data["trees"][0].pop(),
        lambda data: data["trees"][0].__setitem__(0, 10**6),
        lambda data: data["leaves"][0].__setitem__(0, 0),
        lambda data: data["leaves"].pop(),
        lambda data: data["columns"][0]["cuts"].reverse(),
        lambda data: data["columns"][-1]["scores"].pop(),
    ],
)
def test_a_damaged_forest_is_refused(damage):
    task, _, targets = logged(50)
    data = fit_forest(task.sources, targets, trees=2).forest.to_json()
    damage(data)
    with pytest.raises(cf.InputError, match="damaged"):
        forest_from_json(data)

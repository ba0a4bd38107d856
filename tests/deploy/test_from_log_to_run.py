import shutil
from pathlib import Path

import numpy as np
import pytest

import callfront as cf

TESTS = Path(__file__).parents[1]


def test_served_runs_reach_the_priced_success_and_cost(tmp_path):
    """Each run deals one problem's logged draws in a random order, as the price assumes."""
    task, rng = cf.load(TESTS.parent / "examples" / "models.csv"), np.random.default_rng(0)
    price = cf.price(task, calls=1, verifications=3, success=0.85, thresholds=1)
    price.save(tmp_path / "cascade.json")
    policy, outcomes = cf.load(tmp_path / "cascade.json"), []
    for seed in range(20 * len(task)):
        row = seed % len(task)
        decks = rng.permuted(np.arange(6) < task.passes[row, :, None], axis=1).tolist()
        features = {
            source.name: source.values[row] if source.kind == "numeric" else source.replies[source.codes[row]]
            for source in task.sources
        }
        place = task.responses.index
        run = policy.run(features, bool, produce=lambda model: decks[place(model)].pop(), seed=seed)  # noqa: B023
        drawn = [place(event.subject) for event in run.trace if event.action == "produce"]
        outcomes.append((run.artefact, task.cost[row, drawn].sum()))
    assert np.mean(outcomes, axis=0) == pytest.approx((price.success, price.expected_cost), rel=0.02)


def test_a_log_that_a_release_wrote_still_resumes(tmp_path):
    stored = TESTS / "stored" / "v1"
    log = shutil.copy(stored / "run.log", tmp_path)
    run = cf.load(stored / "policy-tree.json").run(None, pytest.fail, produce=pytest.fail, verify_last=True, log=log)
    assert run.produced and run.resumed == len((stored / "run.log").read_text().splitlines()) - 1

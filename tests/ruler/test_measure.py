"""The ruler's figures against a plain sum over every secret."""

import itertools
import json
import math
import subprocess
import sys

import numpy as np
import pytest

import callfront as cf
from callfront.decoders.binary import PackedBank
from callfront.decoders.degrees import controlled_bank, degrees
from callfront.decoders.learner import Exact
from callfront.decoders.scoring import mass_interval


def random_bank(seed):
    """Rows may repeat, vanish or depend on each other, in the target too."""
    rng = np.random.default_rng(seed)
    k, d, count = rng.integers(1, 5), rng.integers(2, 6), rng.integers(1, 9)
    sources = tuple(rng.permutation(count)[: rng.integers(count + 1)].tolist())
    return cf.Bank(rng.integers(2, size=(k, d)), rng.integers(2, size=(count, d))), sources


def worlds(bank, sources):
    for world in itertools.product((0, 1), repeat=bank.target.shape[1]):
        target = sum(int(bit) << place for place, bit in enumerate(bank.target @ world % 2))
        yield tuple((bank.sources[list(sources)] @ world % 2).tolist()), target


def arbitrary(k):
    """A learner with ties among its probabilities."""

    def learner(sources, labels):
        weights = np.random.default_rng([7, *labels]).integers(1, 4, size=2**k)
        return weights / weights.sum()

    return learner


@pytest.mark.parametrize("seed", range(40))
def test_every_figure_matches_a_sum_over_all_secrets(seed):
    bank, sources = random_bank(seed)
    k, pairs = len(bank.target), list(worlds(bank, sources))
    learner, prior = arbitrary(k), {target for _, target in pairs}
    rows = []
    for labels, target in pairs:
        p, coset = learner(sources, labels), sorted({other for same, other in pairs if same == labels})
        prefix = [sum(p[a] for a in range(2**k) if (a - target) % 2**i == 0) for i in range(k + 1)]
        spread = [len({a % 2**i for a in prior}) for i in range(k + 1)]
        rows.append(
            [
                p[target],
                1 / len(coset),
                abs(math.log2(p[target] * len(coset))) <= 0.2,
                p[coset].sum(),
                (p[coset] == p.max()).sum() / (p == p.max()).sum(),
                1 / p[target],
                len(coset),
                (p > p[target]).sum() + ((p == p[target]).sum() + 1) / 2,
                (len(coset) + 1) / 2,
                *np.diff(np.log2(prefix) + np.log2(spread)),
            ]
        )
    expected = np.mean(rows, axis=0)
    expected[:2] = np.log2(expected[:2] * len(prior))
    r = cf.ruler(bank, learner, sources)
    found = [r.bits_used, r.bits_delivered, r.on_frontier, r.coset_mass, r.top_in_coset, r.samples, r.exact_samples]
    assert [*found, r.guesses, r.exact_guesses, *r.bit_use] == pytest.approx(expected, abs=1e-9)
    assert r.exhaustive and r.interval is None

    exact = cf.ruler(bank, "exact", sources)
    assert (exact.bits_used, exact.samples, exact.guesses) == (r.bits_delivered, r.exact_samples, r.exact_guesses)
    assert exact.on_frontier == exact.coset_mass == 1 and sum(exact.bit_use) == exact.bits_used


@pytest.mark.parametrize("seed", range(40))
def test_degrees_and_determined_rows_match_a_search_of_all_sums(seed):
    bank, sources = random_bank(seed)
    rows = np.concatenate((bank.sources[list(sources)], bank.target))

    def fewest(known, row):
        subsets = (some for size in range(len(known) + 1) for some in itertools.combinations(known, size))
        return next((len(some) for some in subsets if not ((sum(some) + row) % 2).any()), None)

    expected = [fewest(rows[:place], rows[place]) for place in range(len(sources), len(rows))]
    assert list(degrees(bank, sources)) == expected
    (known,) = PackedBank.of(bank).determined(np.array([sources], int))
    every = np.concatenate((bank.sources, bank.target))
    assert known[-1].tolist() == [fewest(rows[: len(sources)], row) is not None for row in every]


def test_sampled_intervals_hold_the_true_value_even_for_rare_successes():
    bank = cf.generate("spanning", target=3, nuisance=5, sources=8)

    def lucky(sources, labels):
        right = sum(bit << place for place, bit in enumerate(next(bank.candidates(dict(enumerate(labels))))))
        return np.eye(8)[right ^ (sum(labels) < 6)]

    truth = cf.ruler(bank, lucky, range(8))
    assert truth.bits_used == pytest.approx(3 + math.log2(37 / 256))
    samples = [cf.ruler(bank, lucky, range(8), secrets=10, seed=seed) for seed in range(20)]
    assert all(one.interval[0] <= truth.bits_used <= one.interval[1] and not one.exhaustive for one in samples)
    assert len({one.bits_used for one in samples}) > 2
    low, high = cf.pool(samples).interval
    assert low < truth.bits_used < high < 3
    assert mass_interval(0.0, 100)[1] == pytest.approx(1 - 0.025 ** (1 / 100))


def test_too_many_secrets_are_sampled_unless_all_are_demanded():
    bank = cf.generate("independent", target=16, nuisance=4, sources=48)
    result = cf.ruler(bank, "exact")
    assert (result.secrets, result.exhaustive, result.bits_used) == (256, False, cf.plan(bank).resolved)
    with pytest.raises(cf.InputError, match="k = 16 is too large.*sample at most 16384"):
        cf.ruler(bank, "exact", range(30), secrets="all")
    with pytest.raises(cf.InputError, match="k = 40 bits.*k ≤ 20"):
        cf.ruler(cf.generate("independent", target=40), "exact")


def test_curricula_sweep_and_pool():
    banks = [cf.generate("independent", target=6, nuisance=2, sources=16, seed=seed) for seed in range(3)]
    scores = [cf.ruler(bank, "exact", curricula=True, sweep=True, bayes_loss=True) for bank in banks]
    for bank, score in zip(banks, scores, strict=True):
        planner, greedy, random, none = score.curricula
        assert score.sources == planner.sources == cf.plan(bank).sources and none.sources == ()
        assert len(greedy.sources) == len(random.sources) == len(planner.sources)
        assert planner.bits_used >= max(greedy.bits_used, random.bits_used)
        assert tuple(step.bits_used for step in score.sweep) == cf.profile(bank).resolved[:9]
        assert score.bayes_loss == pytest.approx(0.476, abs=0.01)  # The paper's three banks: 0.472 to 0.477.
    pool = cf.pool(scores)
    assert pool.bits_delivered == pytest.approx(math.log2((2**4 + 2**5 + 2**5) / 3)) and pool.fraction_used == 1
    assert [one.curriculum for one in pool.curricula] == ["planner", "greedy", "random", "none"]
    assert pool.sweep[-1].bits_used == 6 and pool.exact_samples == pytest.approx(8 / 3)


def test_a_sweep_of_given_sources_takes_their_prefixes(small):
    assert [one.sources for one in cf.ruler(small, "exact", [2, 1], sweep=True).sweep] == [(), (2,), (2, 1)]


def test_controlled_banks_have_their_degrees_and_differ():
    for high in (False, True):
        banks = [controlled_bank(high, seed=seed) for seed in range(3)]
        assert len({str(bank.to_json()) for bank in banks}) == 3
        for bank in banks:
            found = [degree for degree in cf.ruler(bank, "exact").degrees if degree]
            assert len(found) >= 3 and (max(found) >= 4 if high else max(found) <= 2)


def test_a_learner_that_rules_out_the_truth_has_a_score_that_json_can_hold(small):
    result = cf.ruler(small, lambda sources, labels: np.eye(4)[1 - labels[0]], ["a"])
    assert (result.bits_used, result.samples, result.coset_mass) == (-math.inf, math.inf, 0)
    assert json.loads(json.dumps(cf.pool([result]).to_json(), allow_nan=False))["scores"][0]["bit_use"] == [None] * 2


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        ([math.nan, 0.5, 0.25, 0.25], "NaN"),
        ([math.inf, 0, 0, 0], "infinity"),
        ([-0.5, 0.5, 0.5, 0.5], "negative number -0.5"),
        ([0.3] * 4, "sum to 1.2"),
        ([0.5, 0.5], "return 4 probabilities"),
        ([[0.25] * 4], "shape"),
        ([[1], 0, 0, 0], "return 4"),
        (["0.25"] * 4, "return 4"),
        ([0.25 + 0j] * 4, "return 4"),
        ([None] * 4, "no number"),
        (None, "None"),
    ],
)
def test_bad_probabilities_get_an_error_and_never_a_score(small, returned, words):
    with pytest.raises(cf.InputError, match=words):
        cf.ruler(small, lambda sources, labels: returned if labels == (1,) else [0.25] * 4, [0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sources": [4]}, "index below 4"),
        ({"sources": [-1]}, "whole number"),
        ({"sources": [0, "a"]}, "twice"),
        ({"sources": "a"}, "give a list"),
        ({"sources": [0], "calls": 1}, "one or the other"),
        ({"curriculum": "best"}, "planner, greedy"),
        ({"secrets": 0}, "secrets is 0"),
        ({"prompt": "{labels}"}, "reads no text"),
        ({"acquisition": "sft"}, "in-weight"),
        ({"device": "cpu"}, "leave it out"),
        ({"learner": lambda labels: None}, "two arguments"),
        ({"runs": 2}, "goes on training"),
        ({"learner": "posterior"}, "trained first"),
        ({"learner": 3}, "give exact"),
        ({"learner": "gone.safetensors"}, "no such file"),
        ({"bank": cf.Bank(["12"], ["21"], 3)}, "binary bank"),
        ({"bank": "bank.json"}, "ruler was given the path 'bank.json'; give a Bank"),
        ({"bank": Exact()}, "ruler was given a trained model; give a Bank"),
    ],
)
def test_bad_options(small, options, words):
    with pytest.raises(cf.InputError, match=words):
        cf.ruler(**{"bank": small, "learner": "exact"} | options)


def test_the_command(command, small_file):
    result = command("ruler", small_file, "--learner", "exact", "--sources", "b+x, 2", "--json").json
    assert (result["sources"], result["bits_used"], result["degrees"]) == ([1, 2], 1, [None, 2])
    pooled = command("ruler", small_file, small_file, "--learner", "exact", "--calls", 3, "--curricula", "--sweep")
    assert "Pooled over 2 banks, the learners use 2.00 of the 2 bits (100%)" in pooled.out and "greedy" in pooled.out
    assert command("ruler", small_file, "--learner", "exact", "--secrets", "some").refused("secrets")
    assert command("ruler", small_file, "--learner", "exact", "--learner", "exact").refused("one for each")


def test_a_time_limit_turns_the_secrets_scored_so_far_into_a_sample(small):
    result = cf.ruler(small, lambda sources, labels: [0.25] * 4, [0, 1, 2], time_limit=0)
    assert (result.stopped, result.secrets, result.exhaustive) == ("time limit", 1, False)
    assert result.interval[0] < 0 < result.interval[1]


def test_without_pytorch_functions_are_scored_and_networks_name_the_extra(small_file):
    script = """
import sys
sys.modules.update(torch=None, safetensors=None, transformers=None, reasoning_gym=None)
import callfront as cf
bank = cf.load(sys.argv[1])
exact = cf.ruler(bank, "exact", [0], bayes_loss=True, threads=1)
print(exact.bits_used, cf.ruler(bank, lambda *_: [0.25] * 4).bits_used)
for job in (cf.train, lambda bank: cf.ruler(bank, "some/model"), lambda bank: cf.environment(bank).register()):
    try:
        job(bank)
    except cf.InputError as error:
        print(str(error).partition("; ")[2])
"""
    lines = subprocess.run([sys.executable, "-c", script, small_file], capture_output=True, text=True).stdout
    extra = "run pip install 'callfront[ruler]'"
    assert lines.splitlines() == ["1.0 0.0", extra, extra, "run pip install reasoning-gym"]

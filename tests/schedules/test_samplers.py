"""Samplers against a literal run over partial strings, which knows nothing of counts or symmetry."""

import math
from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import combinations, product

import pytest

import callfront as cf
from callfront.schedules.literal import Tables


def literal_distance(oracle, rounds, pick):
    """`pick(step, heads, drawn)` yields (positions, probability); both are dicts over the masked positions."""
    tables = Tables(oracle.pairs, oracle.tau, oracle.weights, oracle.probs)

    @cache
    def mass(partial):
        return sum(p for s, p in tables.oracle.items() if all(a in (None, b) for a, b in zip(partial, s, strict=True)))

    law = {(None,) * (2 * oracle.pairs): Fraction(1)}
    for step in range(1, rounds + 1):
        later = defaultdict(Fraction)
        for partial, chance in law.items():
            masked = [i for i, bit in enumerate(partial) if bit is None]
            heads = {i: mass((*partial[:i], 1, *partial[i + 1 :])) / mass(partial) for i in masked}
            for bits in product((0, 1), repeat=len(masked)):
                values = dict(zip(masked, bits, strict=True))
                drawn = {i: heads[i] if values[i] else 1 - heads[i] for i in masked}
                for kept, share in [(masked, 1)] if step == rounds or not masked else pick(step, heads, drawn):
                    after = tuple(values[i] if i in kept else bit for i, bit in enumerate(partial))
                    later[after] += chance * share * math.prod(drawn.values())
        law = later
    return sum(abs(p - law[string]) for string, p in tables.teacher.items()) / 2


def highest(scores, tokens):
    subsets = list(combinations(scores, min(tokens, len(scores))))
    best = [s for s in subsets if all(scores[i] >= scores[j] for i in s for j in scores if j not in s)]
    return [(subset, Fraction(1, len(best))) for subset in best]


def independently(positions, rate):
    for size in range(len(positions) + 1):
        for subset in combinations(positions, size):
            yield subset, rate**size * (1 - rate) ** (len(positions) - size)


def margins(heads):
    return {i: abs(2 * p - 1) for i, p in heads.items()}


def entropy_bounded(heads, gamma):
    entropies = sorted(-p * math.log(p) - (1 - p) * math.log(1 - p) for p in heads.values())
    return max(size for size in range(1, len(heads) + 1) if sum(entropies[: size - 1]) <= gamma)


def published_rules(length, rounds):
    def rate(step, eps=Fraction(1, 1000)):
        return 1 - (1 - step * (1 - eps) / rounds) / (1 - (step - 1) * (1 - eps) / rounds)

    def llada(step):
        return length // rounds + (step <= length % rounds)

    def maskgit(step, masked):
        return masked - max(1, min(masked - 1, int(length * math.cos(math.pi * step / 2 / rounds) + 1e-9)))

    return {
        "llada": lambda step, heads, drawn: highest(drawn, llada(step)),
        "llada-random": lambda step, heads, drawn: highest(dict.fromkeys(heads, 0), llada(step)),
        "dream-origin": lambda step, heads, drawn: independently(heads, rate(step)),
        "dream-entropy": lambda step, heads, drawn: highest(margins(heads), int(len(heads) * rate(step))),
        "dream-topk-margin": lambda step, heads, drawn: highest(margins(heads), int(len(heads) * rate(step))),
        "dream-maskgit-plus": lambda step, heads, drawn: highest(drawn, int(len(heads) * rate(step))),
        "maskgit": lambda step, heads, drawn: highest(drawn, maskgit(step, len(heads))),
        "mdlm": lambda step, heads, drawn: independently(heads, rate(step, Fraction(0))),
        "fast-dllm:0.7": lambda step, heads, drawn: highest(drawn, max(1, sum(10 * p >= 7 for p in drawn.values()))),
        "eb:0.7": lambda step, heads, drawn: highest(margins(heads), entropy_bounded(heads, 0.7)),
    }


OUTSIDE = {"llada", "dream-maskgit-plus", "maskgit", "fast-dllm:0.7"}


@pytest.mark.parametrize("name", published_rules(2, 2))
@pytest.mark.parametrize(
    ("oracle", "rounds"),
    [
        (cf.Oracle(2, "1/3", ["1/2", "1/2"], ["1/4", "3/4"]), 4),  # The first head is 1/2, so every kind ties.
        (cf.Oracle.named("mostly-mismatch", 2), 3),
        (cf.Oracle.named("straddling", 3), 3),
    ],
    ids=["tied", "crossing", "three pairs"],
)
def test_published_samplers_match_a_literal_run(oracle, rounds, name):
    found, length = cf.schedule(oracle, rounds, sampler=name), 2 * oracle.pairs
    steps = length if name.startswith(("fast", "eb")) else rounds
    assert found.tv == literal_distance(oracle, steps, published_rules(length, rounds)[name])
    too_long = name.startswith("eb") and found.expected_rounds > rounds + 1e-9
    assert found.in_class == (name not in OUTSIDE and not too_long)
    assert not found.in_class or found.tv >= cf.policy_bound(oracle, rounds).lower


def test_looking_at_drawn_values_can_beat_the_bound_or_spoil_a_perfect_oracle():
    biased, perfect = cf.Oracle(3, "1/5", [1], ["1/3"]), cf.Oracle(3, "1/5", [1], ["1/5"])
    assert cf.schedule(biased, 3, sampler="llada").tv == Fraction(3199, 27000) < cf.policy_bound(biased, 3).lower
    assert cf.schedule(perfect, 6, sampler="llada").tv_float == pytest.approx(0.2813, abs=5e-5)
    assert cf.schedule(perfect, 6, sampler="llada-random").tv == 0


def test_own_rules_are_scored_and_classed():
    oracle = cf.Oracle.named("mostly-mismatch", 2)
    doubting = cf.schedule(oracle, 3, sampler=cf.Sampler(tokens=lambda r: r.step, order=lambda p: -p.confidence))
    expected = literal_distance(oracle, 3, lambda step, _, drawn: highest({i: -p for i, p in drawn.items()}, step))
    assert (doubting.tv, doubting.in_class, doubting.tokens_per_step) == (expected, False, (1, 2, 1))
    opening = cf.schedule(oracle, sampler=cf.Sampler(tokens=[1, 1, 1, 1], order=lambda p: not p.partner))
    assert opening.in_class and opening.tv == cf.schedule(oracle, batches=[1, 1]).permuted_tv
    slowing = cf.schedule(oracle, 3, sampler=cf.Sampler(rate=lambda r: Fraction(1, r.masked + 1)))
    assert slowing.tv == literal_distance(
        oracle, 3, lambda _, heads, __: independently(heads, Fraction(1, len(heads) + 1))
    )


@pytest.mark.parametrize("rates", [["1/3", "1/2", 1], [0, "1/5", 1, 1], [1, "1/2", 1]])
def test_listed_rates_agree_with_the_same_rates_as_a_function(oracle, rates):
    listed = cf.schedule(oracle, sampler=cf.Sampler(rate=rates))
    called = cf.schedule(oracle, len(rates), sampler=cf.Sampler(rate=lambda r: rates[r.step - 1]))
    assert (listed.tv, listed.tokens_per_step) == (called.tv, called.tokens_per_step)
    assert listed.expected_rounds == pytest.approx(called.expected_rounds)


def test_a_threshold_runs_until_done(oracle):
    one_by_one, at_once = (cf.schedule(oracle, sampler=f"fast-dllm:{threshold}") for threshold in (1, 0))
    assert (one_by_one.rounds, one_by_one.expected_rounds) == (None, pytest.approx(12))
    assert at_once.tokens_per_step == (12,)


@pytest.mark.parametrize("rounds", [None, 4, 24])
def test_eb_runs_until_done_and_is_in_the_class_only_with_enough_rounds(rounds):
    found = cf.schedule(cf.Oracle.named("straddling"), rounds, sampler="eb")
    assert (round(found.tv_float, 6), found.rounds, found.in_class) == (0.185097, None, rounds != 4)


def test_a_stopped_sampler_has_no_distance():
    found = cf.schedule(cf.Oracle.named("straddling", 40), 4, sampler="mdlm", time_limit=0)
    assert (found.status, found.tv, found.lower, found.upper) == ("bounded", None, 0, 1)


def test_own_rules_from_the_command(command, oracle, oracle_file):
    found = command("schedule", oracle_file, "--tokens", "4, 4, 4", "--order", "Confidence", "--json").json
    assert Fraction(found["tv"]) == cf.schedule(oracle, 3, sampler="llada").tv
    printed = command("schedule", oracle_file, "--rate", "1/3,0.5,1").out
    assert f"{cf.schedule(oracle, 3, sampler='mdlm').tv_float:.6f}" in printed
    assert "uniformly at random" in printed and "inside" in printed

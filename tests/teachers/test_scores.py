"""Samplers on teachers, against a literal simulator, the oracles' solver and known values."""

import math
import pickle
from fractions import Fraction
from itertools import pairwise, product

import pytest

import callfront as cf
from callfront.schedules.published import SAMPLERS, SYMMETRIC
from callfront.schedules.teachers import families, forward
from tests.teachers.literal import figures, highest, perfect, random_law, rule, simulate

NAMES = [*(name for name in SYMMETRIC if name not in ("fast-dllm", "eb")), "fast-dllm:0.6", "eb:0.7", "left-to-right"]
CHAIN = [[0.9, 0.1], [0.3, 0.7]]


def assert_matches(law, literal, **question):
    (chances, rounds), teacher = literal, cf.Teacher(law)
    tv, kl, valid = figures(law, chances)
    exact, floats = (cf.schedule(teacher, exact=exact, **question) for exact in (None, False))
    assert (exact.tv, exact.valid, exact.expected_rounds) == (tv, valid, rounds)
    assert all(exact.chance(row) == chances.get(row, 0) for row in law)
    assert isinstance(exact.tv, Fraction) and isinstance(floats.tv, float) and 0 < floats.error < 1e-10
    found = floats.tv, floats.valid, floats.expected_rounds, floats.kl, exact.kl
    assert found == pytest.approx((tv, valid, rounds, kl, kl), abs=floats.error)
    return exact


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("temperature", "length", "block"), [(1, 4, None), (Fraction(1, 2), 4, None), (0, 4, None), (1, 5, 3)]
)
def test_a_published_sampler_matches_a_literal_run(name, temperature, length, block):
    law, each = random_law(f"{name} {temperature}", length), 2 if block else 3
    literal = simulate(law, rule(name, temperature), None if ":" in name else each, temperature, block)
    assert_matches(law, literal, rounds=4 if block else 3, sampler=name, temperature=temperature, block=block)


def test_dream_ranks_after_the_temperature_and_llada_before():
    teacher = cf.Teacher(random_law(3, 4, rows=20))
    before, after = (cf.Sampler(tokens=[1, 1, 2], order="confidence", after_temperature=a) for a in (False, True))
    tvs = [cf.schedule(teacher, 3, sampler=s, temperature=0.5).tv for s in (before, after, "dream-maskgit-plus")]
    assert tvs[0] != tvs[1] == tvs[2]


def test_own_rules_see_the_index_the_head_and_the_sequence():
    law = random_law(1, 4)
    odd = cf.Sampler(tokens=[1, 2, 1], order=lambda at: (at.index % 2, at.token == "a", at.confidence))

    def pick(step, rounds, size, heads, draws, drawn):
        return highest({i: (i % 2, drawn[i] == "a", heads[i][drawn[i]]) for i in heads}, step)

    assert not assert_matches(law, simulate(law, pick, 3), sampler=odd).in_class
    tied = cf.Sampler(tokens=[1, 2, 1], order=lambda at: at.index // 2)
    literal = simulate(law, lambda step, _, __, heads, *rest: highest({i: i // 2 for i in heads}, step), 3)
    assert assert_matches(law, literal, sampler=tied).in_class
    # After an "a" at position 0, the second round takes no token. That is the same as choosing the groups so.
    wait = cf.Sampler(tokens=lambda r: int(r.sequence[0] != "a"), order="left-to-right")
    groups = cf.Sampler(groups=lambda r: [] if r.sequence[0] == "a" else [r.step - 1])
    first, second = (cf.schedule(cf.Teacher(law), 3, sampler=one) for one in (wait, groups))
    assert first.tv == second.tv != cf.schedule(cf.Teacher(law), sampler=cf.Sampler(groups=[[0], [1], [2, 3]])).tv


@pytest.mark.parametrize("name", ["llada", "dream-entropy", "mdlm", "fast-dllm:0.6", "left-to-right"])
def test_an_imperfect_denoiser_may_leave_the_rows(name):
    law = random_law(2, 3, rows=5)

    def smoothed(state, index):
        return {token: (perfect(law)(state, index).get(token, 0) + Fraction(1, 8)) * Fraction(2, 3) for token in "abcd"}

    literal = simulate(law, rule(name, 1), None if ":" in name else 2, denoiser=smoothed)
    assert assert_matches(law, literal, rounds=2, sampler=name, denoiser=smoothed).valid < 1


@pytest.mark.parametrize("name", SYMMETRIC)
def test_the_pairs_give_the_same_fractions_as_an_oracle(name):
    teacher, perfect_oracle = cf.generate("pairs", pairs=3, tau="1/20"), cf.Oracle(3, "1/20", [1], ["1/20"])
    assert cf.schedule(teacher, 3, sampler=name).tv == cf.schedule(perfect_oracle, 3, sampler=name).tv
    oracle = cf.Oracle.named("mostly-mismatch", 2)
    listed, counted = cf.schedule(oracle, 3, sampler=name, block=4), cf.schedule(oracle, 3, sampler=name)
    assert isinstance(listed.tv, Fraction) and listed.tv == counted.tv


def test_an_oracle_takes_a_rule_that_reads_indices():
    oracle = cf.Oracle.named("straddling", 3)
    rule = cf.Sampler(tokens=[3, 1, 2], order=lambda at: -at.index)
    assert cf.schedule(oracle, sampler=rule).tv == cf.schedule(oracle, batches=[1, 2]).fixed_tv
    assert cf.schedule(oracle, 2, sampler="left-to-right").tv == cf.schedule(oracle, batches=[3]).fixed_tv
    with pytest.raises(cf.InputError, match=f"at most {families.MOST_LISTED_PAIRS} pairs"):
        cf.schedule(cf.Oracle.named("straddling"), 3, sampler="halton")


@pytest.mark.parametrize(
    ("name", "length", "rounds", "groups"),
    [
        ("left-to-right", 8, 3, [[0, 1, 2], [3, 4, 5], [6, 7]]),
        ("halton", 8, 4, [[4], [2], [6, 1], [5, 3, 7, 0]]),
        ("halton:3", 9, 3, [[4], [2, 6, 1], [0, 3, 5, 7, 8]]),
        ("dilated", 8, 5, [[0, 4], [2, 6], [1, 3, 5, 7]]),
        ("dilated", 8, 2, [[0, 2, 4, 6], [1, 3, 5, 7]]),
    ],
)
def test_the_fixed_orders(name, length, rounds, groups):
    teacher = cf.Teacher(random_law(0, length, "ab", 40))
    found = cf.schedule(teacher, rounds, sampler=name)
    assert found.tokens_per_step == tuple(map(len, groups))
    assert found.tv == cf.schedule(teacher, sampler=cf.Sampler(groups=groups)).tv


@pytest.mark.parametrize(
    ("question", "tv"),
    [({"sampler": "llada-random"}, 0.0892), ({}, 0.5068), ({"temperature": 0.5}, 0.6029), ({"block": 4}, 0.4093)],
)
def test_the_known_values_of_a_chain(question, tv):
    found = cf.schedule(cf.Teacher.markov(CHAIN, 8), 4, exact=False, **{"sampler": "llada"} | question)
    assert found.tv == pytest.approx(tv, abs=5e-5)


def test_confidence_order_distorts_a_chain_at_one_token_a_round():
    chain = cf.Teacher.markov(CHAIN, 8)
    assert cf.schedule(chain, 8, sampler="llada-random").tv == 0
    (gain, *_) = cf.schedule(chain, 8, sampler="llada").gains
    assert (gain.sequence, round(gain.teacher, 3), round(gain.sampler, 3)) == ((0,) * 8, 0.359, 0.889)


def test_weights_from_floats_keep_their_ties():
    rows = list(product((0, 1), repeat=6))
    weights = [(0.75, 0.25)[row[0]] * math.prod(CHAIN[a][b] for a, b in pairwise(row)) for row in rows]
    rounded = cf.schedule(cf.Teacher(rows, weights), 3, sampler="llada")
    assert isinstance(rounded.tv, float)
    assert rounded.tv == pytest.approx(cf.schedule(cf.Teacher.markov(CHAIN, 6), 3, sampler="llada").tv, abs=1e-12)


@pytest.mark.parametrize(
    "question",
    [
        {"sampler": "halton"},
        {"sampler": "dilated", "temperature": 0.7},
        {"sampler": "left-to-right", "temperature": 0},
        {"sampler": "llada", "block": 3, "rounds": 5},
        {"sampler": "fast-dllm:0.7", "block": 2, "temperature": 2},
        {"sampler": "mdlm", "block": 4, "rounds": 4},
    ],
    ids=str,
)
@pytest.mark.parametrize("transition", [CHAIN, [[0.5, 0.5, 0], [0, 0.25, 0.75], [1, 0, 0]]], ids=["full", "sparse"])
def test_the_formulas_for_long_chains_match_the_listed_rows(question, transition, monkeypatch):
    chain, question = cf.Teacher.markov(transition, 7), {"rounds": 3, "exact": False} | question
    listed = cf.schedule(chain, **question)
    monkeypatch.setattr(type(chain), "listable", False)
    found = cf.schedule(chain, **question)
    assert (found.status, found.tv, found.kl) == ("bounded", None, pytest.approx(listed.kl, abs=found.error))
    assert found.lower <= listed.tv <= found.upper
    if "block" in question or transition is CHAIN:
        assert (found.valid, found.expected_rounds) == pytest.approx((listed.valid, listed.expected_rounds))


@pytest.mark.parametrize("name", ["llada-random", "mdlm"])
def test_a_random_order_on_a_long_chain_gets_the_mean_over_orders_as_a_bound(name, monkeypatch):
    chain = cf.Teacher.markov(CHAIN, 4)
    times = [when for when in product((0, 1), repeat=4) if name == "mdlm" or sum(when) == 2]
    orders = (cf.Sampler(groups=[[i for i in range(4) if when[i] == k] for k in (0, 1)]) for when in times)
    mean = sum(cf.schedule(chain, sampler=order).kl for order in orders) / len(times)
    own = cf.schedule(chain, 2, sampler=name).kl
    monkeypatch.setattr(type(chain), "listable", False)
    found = cf.schedule(chain, 2, sampler=name)
    assert found.kl is None and own < found.kl_upper == pytest.approx(mean)


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_code_scored_by_ranks_matches_its_listed_words(name, monkeypatch):
    code = cf.Teacher.code([[1, 0, 1, 2, 0], [2, 0, 1, 1, 1]], 3)
    questions = [{"rounds": 2}, {"rounds": 4, "block": 3, "temperature": 0}]
    listed = [cf.schedule(cf.Teacher(code.rows), sampler=name, **question) for question in questions]
    monkeypatch.setattr("callfront.schedules.teachers.scoring._LISTED_WORDS", 0)
    for own, question in zip(listed, questions, strict=True):
        found = cf.schedule(code, sampler=name, **question)
        assert (found.tv, found.valid, found.expected_rounds) == (own.tv, own.valid, own.expected_rounds)
        assert found.kl == pytest.approx(own.kl)


def test_a_fixed_order_takes_long_rows_and_large_codes():
    assert cf.schedule(cf.Teacher(["a" * 100, "b" * 100]), 50, sampler="left-to-right").valid == Fraction(1, 2)
    code = cf.generate("reed-solomon", length=255, dimension=100)
    assert cf.schedule(code, 2, sampler="left-to-right").valid == Fraction(1, 256**28)


def test_all_gives_every_sampler_with_its_curve():
    teacher = cf.generate("shuffles", length=4)
    found = pickle.loads(pickle.dumps(cf.schedule(teacher, 3, sampler="all")))
    assert [score.sampler for score in found.samplers] == list(SAMPLERS) and found.status == "optimal"
    assert [(point.rounds, point.tv) for point in found.samplers[0].curve] == [
        (k, pytest.approx(cf.schedule(teacher, k, sampler="llada").tv_float)) for k in (1, 2, 3)
    ]


@pytest.mark.parametrize("name", ["llada", "llada-random", "mdlm"])
def test_a_long_teacher_is_refused_with_a_block_that_fits(name):
    with pytest.raises(cf.InputError, match=r"too many states; give a length of \d+, or block=\d+ \(--block\)"):
        cf.schedule(cf.Teacher(["a" * 70, "b" * 70]), 4, sampler=name)
    assert cf.schedule(cf.Teacher(["a" * 70, "b" * 70]), 28, sampler=name, block=5).status == "optimal"


def test_a_ranked_round_that_is_too_large_is_refused_before_it_starts(monkeypatch):
    teacher, move, started = cf.generate("parity", length=8), forward.Forward._move, []
    monkeypatch.setattr(forward.Forward, "_move", lambda *given: started.append(given[2].width) or move(*given))
    monkeypatch.setattr(forward, "MOST_SETS", math.comb(8, 4) - 1)
    with pytest.raises(cf.InputError, match="too many states"):
        cf.schedule(teacher, 4, sampler="llada")
    assert started == [8]
    monkeypatch.setattr(forward, "MOST_SETS", math.comb(8, 4))
    assert cf.schedule(teacher, 4, sampler="llada", exact=False).tv == pytest.approx(0.5)


def test_a_stopped_score_has_no_figures():
    found = cf.schedule(cf.generate("sudoku"), 4, sampler="mdlm", time_limit=0)
    assert (found.status, found.stopped, found.tv, found.lower, found.upper) == ("bounded", "time limit", None, 0, 1)


def test_a_chance_that_underflows_is_not_taken_for_zero():
    found = cf.schedule(cf.Teacher(["aa", "bb"], [9, 1]), 2, sampler="llada", temperature=0.002)
    assert (found.kl, found.status, found.tv) == (None, "bounded", pytest.approx(0.1))

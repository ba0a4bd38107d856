"""The checker's own searches: against brute force, and against a solver that prunes too much."""

import inspect
import math
from fractions import Fraction
from types import ModuleType

import pytest

import callfront as cf
from callfront.schedules.teachers import chain_order, optima_kernels, table_optima
from tests.fuzz.mutation import changed, rounds
from tests.teachers.literal import every_order_kl, every_policy, figures, random_law

STEP = Fraction(1, 10**7)


def verdicts_around(certificate, name, optimum):
    """The verdicts on a bound that the optimum just meets, and on one that it just beats."""
    for step in (-STEP, STEP):
        ends = (0, Fraction(optimum) - step) if name == "most_valid" else (Fraction(optimum) + step, 1000)
        lower, upper = ("{}/{}".format(*max(0, end).as_integer_ratio()) for end in ends)
        upper = "1/1" if name == "most_valid" and Fraction(upper) > 1 else upper
        yield cf.check(changed(certificate, {f"claim.{name}.lower": lower, f"claim.{name}.upper": upper})).verdict


def test_the_checker_finds_the_optima_of_all_policies():
    for draws in rounds("tiny teachers", 24):
        count, tokens = draws.choice([(2, "abc"), (2, "ab"), (3, "ab")])
        law = random_law(draws.random(), 4, tokens, draws.randint(2, 6 if count == 3 else 10))
        scored = [figures(law, chances) for chances in every_policy(law, count)]
        optima = {
            "best_order": min(every_order_kl(law, count)),
            "best_adaptive": min(kl for _, kl, _ in scored),
            "most_valid": max(valid for *_, valid in scored),
        }
        certificate = cf.schedule(cf.Teacher(law), count, certificate=True).certificate
        for name, optimum in optima.items():
            assert list(verdicts_around(certificate, name, optimum)) == ["valid", "invalid"], (law, name)


def test_the_checker_finds_the_best_order_that_a_chains_rows_have():
    for draws in rounds("tiny chains", 12):
        # A chain that is nearly independent soon forgets a token, which the searches make use of.
        stay = Fraction(draws.randint(1, 9), 10)
        back = draws.choice([Fraction(draws.randint(1, 9), 10), stay + Fraction(1, 50)])
        chain = cf.Teacher.markov([[stay, 1 - stay], [back, 1 - back]], draws.randint(4, 10))
        count = draws.randint(2, 3)
        optimum = cf.schedule(cf.Teacher(chain.rows, chain.weights), count).best_order.kl
        certificate = cf.schedule(chain, count, certificate=True).certificate
        assert list(verdicts_around(certificate, "best_order", optimum)) == ["valid", "invalid"]


def use_a_copy_of_the_kernels(monkeypatch, sound, unsound):
    """Run the solver's kernels as plain Python, with one rule replaced."""
    source, copy = inspect.getsource(optima_kernels), ModuleType("copy")
    assert source.count(sound) == 1
    vars(copy).update(dict.fromkeys(("kernel", "lean", "inlined"), lambda function: function))
    vars(copy).update(popcount=lambda bits: int(bits).bit_count(), lowest_bit=lambda bits: int(math.log2(bits & -bits)))
    exec(source.replace("from callfront.jit.kernel import", "#").replace(sound, unsound), vars(copy))
    monkeypatch.setattr(table_optima, "kernels", copy)
    monkeypatch.setattr(chain_order, "fill_gaps", copy.fill_gaps)


def tables():
    return [(cf.Teacher(random_law(seed, 5, "ab", 12)), 2) for seed in range(6)]


def chains():
    return [(cf.Teacher.markov([[0.9, 0.1], [0.3, 0.7]], length), 3) for length in (25, 40)]


@pytest.mark.parametrize(
    ("sound", "unsound", "questions", "name"),
    [
        ("if cost < best - tie:", "if cost + losses[k - 1, after] < best - tie:", tables, "best_order"),
        ("if now < best - tie:", "if now + later < best - tie:", tables, "best_adaptive"),
        ("if now < best - tie:", "if now < best - tie and (column % 2 == KL or not depth):", tables, "most_valid"),
        ("if size <= length:", "if size <= 2:", chains, "best_order"),
    ],
    ids=["fixed order", "adaptive KL", "most valid", "chain"],
)
def test_a_solver_that_prunes_too_much_is_caught(sound, unsound, questions, name, monkeypatch):
    true = [cf.schedule(*question) for question in questions()]
    use_a_copy_of_the_kernels(monkeypatch, sound, unsound)
    claimed = [cf.schedule(*question, certificate=True) for question in questions()]
    pairs = zip(claimed, true, strict=True)
    wrong = [found for found, right in pairs if abs(getattr(found, name).lower - getattr(right, name).lower) > STEP]
    assert {cf.check(found).verdict for found in wrong} == {"invalid"}

"""The three optima against every policy, and their certificates against forgeries."""

import copy
import json
import math
import pickle
from fractions import Fraction

import pytest

import callfront as cf
from tests.teachers.literal import every_order_kl, every_policy, figures, random_law

CHAIN = [[0.9, 0.1], [0.3, 0.7]]


def values(found):
    return found.best_order.kl, found.best_adaptive.kl, found.most_valid.valid


@pytest.mark.parametrize(
    ("seed", "length", "rounds"), [(0, 3, 1), *((s, 4, 2) for s in range(6)), (0, 4, 3), (1, 4, 3)]
)
def test_the_optima_are_those_of_all_policies(seed, length, rounds):
    law = random_law(seed, length, "ab" if rounds == 3 else "abc", 6 if rounds == 3 else 9)
    teacher, scored = cf.Teacher(law), [figures(law, chances) for chances in every_policy(law, rounds)]
    found = cf.schedule(teacher, rounds, certificate=True)
    least = min(every_order_kl(law, rounds)), min(kl for _, kl, _ in scored)
    assert values(found) == (*map(pytest.approx, least), max(valid for _, _, valid in scored))
    for best in (found.best_order, found.best_adaptive):
        assert cf.schedule(teacher, rounds if best.choices else None, sampler=best.policy).kl == pytest.approx(best.kl)
    assert cf.check(json.loads(json.dumps(found.certificate)), teacher).valid


def test_the_known_optima():
    cells = cf.schedule(cf.generate("sudoku", length=12), 3)
    assert values(cells)[:2] == pytest.approx((0.5754, 0.4468), abs=5e-5)
    shuffles = cf.generate("shuffles", length=6)
    assert cf.schedule(shuffles, 3).most_valid.valid == Fraction(10, 27)
    assert cf.schedule(shuffles, 3, sampler="llada").valid == Fraction(5, 16)
    assert values(cf.schedule(cf.Teacher.markov(CHAIN, 8), 4)) == (0, 0, 1)
    curve = pickle.loads(pickle.dumps(cf.schedule(cf.generate("sudoku"), 4))).curve[1:]
    assert [at.adaptive_kl for at in curve] == pytest.approx([1.2685, 0.2877, 0], abs=5e-5)
    assert [at.valid for at in curve] == pytest.approx([0.4702, 0.792, 1], abs=5e-5)


@pytest.mark.parametrize("rounds", [1, 2])
def test_a_code_is_exact_in_two_rounds(rounds):
    code = cf.Teacher.code(cf.generate("reed-solomon", length=7, dimension=3))
    found = cf.schedule(code, rounds, certificate=True)
    assert values(found) == pytest.approx((0, 0, 1) if rounds == 2 else (4 * math.log(8),) * 2 + (8**-4,))
    assert values(found) == pytest.approx(values(cf.schedule(cf.Teacher(code.rows), rounds)))
    assert cf.check(found, code).valid


@pytest.mark.parametrize("rounds", [1, 2, 3])
@pytest.mark.parametrize("transition", [CHAIN, [[0.5, 0.5], [0.501, 0.499]], [[0, 1, 0], [0, 0.5, 0.5], [1, 0, 0]]])
def test_the_best_order_of_a_chain_is_that_of_its_rows(transition, rounds):
    chain = cf.Teacher.markov(transition, 9)
    found, listed = (cf.schedule(t, rounds, certificate=True) for t in (chain, cf.Teacher(chain.rows, chain.weights)))
    assert values(found) == pytest.approx(values(listed), abs=1e-11)
    assert cf.check(found, chain).valid


@pytest.mark.parametrize(("stay", "length", "rounds"), [(0.6, 150, 3), (0.98, 300, 5)])
def test_a_long_chain_has_only_its_best_order(stay, length, rounds):
    chain = cf.Teacher.markov([[stay, round(1 - stay, 2)], [0.3, 0.7]], length)
    found = cf.schedule(chain, rounds, certificate=True)
    assert (found.status, found.stopped, found.best_adaptive, found.most_valid) == ("bounded", "size limit", None, None)
    assert cf.schedule(chain, sampler=found.best_order.policy).kl == pytest.approx(found.best_order.kl, abs=1e-12)
    assert found.best_order.kl < cf.schedule(chain, rounds, sampler="dilated").kl
    assert cf.check(found, chain).valid
    found.certificate["claim"]["best_order"].update(lower=raised(found.best_order.upper), upper="1000/1")
    assert "beats the bound" in cf.check(found).reason


def test_enough_rounds_are_exact_at_any_length():
    for teacher, rounds in ((cf.Teacher.markov(CHAIN, 5000), 13), (cf.Teacher(["a" * 30, "b" * 30]), 30)):
        found = cf.schedule(teacher, rounds, certificate=True)
        assert values(found) == (0, 0, 1) and cf.check(found, teacher).valid


def test_what_is_out_of_reach_is_none_or_refused(monkeypatch):
    with pytest.raises(cf.InputError, match="give a length of 20"):
        cf.schedule(cf.Teacher(["a" * 30, "b" * 30]), 3)
    stopped = cf.schedule(cf.generate("sudoku"), 3, time_limit=0)
    assert (stopped.status, stopped.stopped, stopped.best_adaptive) == ("bounded", "time limit", None)
    monkeypatch.setattr("callfront.schedules.teachers.table_optima.MOST_ADAPTIVE_CELLS", 0)
    found = cf.schedule(cf.generate("shuffles", length=4), 2, certificate=True)
    assert (found.status, found.most_valid) == ("bounded", None) and found.best_order.kl > 0 and cf.check(found).valid


def raised(bound):
    bound = Fraction(bound) + Fraction(1, 10**7)
    return f"{bound.numerator}/{bound.denominator}"


@pytest.fixture(scope="module")
def certificates():
    teachers = {
        "table": (cf.Teacher(random_law(0, 6, rows=60)), 3),
        "chain": (cf.Teacher.markov(CHAIN, 6), 2),
        "code": (cf.Teacher.code(["1011", "0101"]), 1),
    }
    return {name: cf.schedule(*question, certificate=True).certificate for name, question in teachers.items()}


def change(*path, to):
    def forge(certificate):
        for key in path[:-1]:
            certificate = certificate[key]
        certificate[path[-1]] = to(certificate[path[-1]]) if callable(to) else to

    return forge


def too_good_a_bound(name):
    def forge(certificate):
        claim = certificate["claim"][name]
        if name == "most_valid":
            claim.update(lower="0/1", upper=raised(Fraction(claim["lower"]) - Fraction(2, 10**7)))
        else:
            claim.update(lower=raised(claim["upper"]), upper="1000/1")

    return forge


FORGERIES = [
    *(
        (kind, too_good_a_bound(name), "beats")
        for kind in ("table", "chain", "code")
        for name in ("best_order", "best_adaptive")
    ),
    *((kind, too_good_a_bound("most_valid"), "beats") for kind in ("table", "code")),
    ("table", change("claim", "rounds", to=4), "beats"),
    ("code", change("claim", "rounds", to=2), "beats"),
    ("table", change("claim", "rounds", to=2), "more groups than rounds"),
    ("table", change("claim", "best_order", "policy_class", to="blind-unmasking"), "policy class"),
    ("table", change("claim", "most_valid", "upper", to="3/2"), "out of order or range"),
    ("table", change("claim", to={"rounds": 3}), "no optimum"),
    ("table", change("proof", "best_order", "groups", to=[list(range(6))]), "does not reach"),
    ("chain", change("proof", "best_order", "groups", to=[[0, 1, 2], [3, 4, 5]]), "does not reach"),
    ("table", change("proof", "best_order", "groups", to=[[0, 1, 2], [3, 4, 4]]), "just once"),
    ("table", change("proof", "best_order", to={"choices": []}), "unknown key"),
    ("table", change("proof", "best_adaptive", to={}), "just one way"),
    ("table", change("proof", "best_adaptive", "choices", to=[]), "does not reach"),
    ("table", change("proof", "most_valid", "choices", to=lambda rows: rows[:1]), "does not reach"),
    ("table", change("proof", "most_valid", "choices", to=lambda rows: rows + rows[:1]), "two choices"),
    ("table", change("proof", "most_valid", "choices", -1, 2, to=list(range(6))), "again"),
    ("table", change("proof", "most_valid", "choices", -1, 0, to=3), "a choice's round"),
    ("code", change("proof", "most_valid", to={"choices": []}), "not given as groups"),
    ("table", change("problem", "weights", 0, to=0), "not positive"),
    ("table", change("problem", "sequences", to=lambda rows: rows[1:2] + rows[1:]), "repeated"),
    ("table", change("problem", "sequences", 0, to="a"), "unequal length"),
    ("chain", change("problem", "start", to=["1/2", "1/2"]), "not stationary"),
    ("chain", change("problem", "transition", 0, to=["1/2", "1/3"]), "no law"),
]


@pytest.mark.parametrize(("kind", "forge", "rule"), FORGERIES, ids=[f"{kind}: {rule}" for kind, _, rule in FORGERIES])
def test_a_forged_certificate_is_invalid(certificates, kind, forge, rule):
    forged = copy.deepcopy(certificates[kind])
    assert cf.check(forged).valid
    forge(forged)
    verdict = cf.check(forged)
    assert verdict.verdict == "invalid" and rule in verdict.reason


def test_a_certificate_is_about_its_own_teacher(certificates):
    assert cf.check(certificates["chain"], cf.Teacher.markov(CHAIN, 7)).verdict == "invalid"

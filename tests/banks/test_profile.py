import numpy as np
import pytest

import callfront as cf
from benchmarks import qsp
from callfront.linear import runs, selection
from tests.banks import oracle


def small_bank(seed, q=2):
    draws = np.random.default_rng([seed, q])
    width = draws.integers(1, 8)
    target = oracle.random_matrix(draws, draws.integers(1, 5), width, q)
    return cf.Bank(target, oracle.random_matrix(draws, draws.integers(0, 9), width, q), q)


@pytest.mark.parametrize("q", [2, 3, 4, 9])
def test_profiles_equal_brute_force(q):
    for seed in range(120 if q == 2 else 25):
        bank = small_bank(seed, q)
        result = cf.profile(bank, certificate=True)
        assert result.status == "optimal"
        assert result.resolved == oracle.profile(bank), seed
        assert result.nuisance == oracle.rank([*bank.target, *bank.sources], q) - oracle.rank(bank.target, q)
        for calls, subset in enumerate(result.subsets):
            assert len(subset) <= calls and oracle.resolved(bank, subset) == result.resolved[calls]
        assert cf.check(result.certificate, bank).valid, seed


@pytest.mark.parametrize("shape", [(16, 4, 48), (3, 7, 12), (16, 6, 64), (70, 3, 140), (130, 2, 150)])
@pytest.mark.parametrize("clustered", [False, True])
def test_profiles_equal_the_papers_method(shape, clustered):
    rows = qsp.random_bank(*shape, seed=5, clustered=clustered)
    bank = cf.Bank(*(qsp.as_text(part, shape[0] + shape[1]) for part in rows))
    assert list(cf.profile(bank).resolved) == qsp.profile(*rows)


def force(monkeypatch, method):
    """Leave every question to one method, in slices so short that each search is resumed many times."""
    monkeypatch.setattr(runs.Methods, "estimates", lambda *_: {method: 1e4})
    monkeypatch.setattr(selection, "_FIRST_SLICE", 300)
    monkeypatch.setattr(selection, "_LONGEST_SLICE", 1000)
    monkeypatch.setattr(selection, "_EXACT_PER_RANDOM", 1e9)


@pytest.mark.parametrize("method", ["flats", "chains", "dual flats", "dual chains"])
@pytest.mark.parametrize("q", [2, 3, 4])
def test_each_method_alone_is_exact(monkeypatch, method, q):
    shapes = [(4, 5, 14), (6, 4, 16), (2, 6, 13), (9, 6, 15)] if q == 2 else [(3, 4, 10), (5, 3, 11)]
    banks = [
        cf.generate(family, target=k, nuisance=h, sources=count, field=q, seed=seed)
        for k, h, count in shapes
        for family in ("independent", "clustered")
        for seed in range(4)
    ] + [small_bank(seed, q) for seed in range(60)]
    force(monkeypatch, method)
    for bank in banks:
        result = cf.profile(bank, threads=1, certificate=True)
        assert result.status == "optimal" and set(result.methods) <= {method, "parity"}
        assert cf.check(result.certificate).valid


def test_nuisance_wider_than_a_machine_word():
    # 65 or 130 pads, each hiding one target bit that one more source lays bare.
    for pads in (65, 130):
        eye = np.eye(pads + 2, dtype=int)
        bank = cf.Bank(eye[:2], [*eye[2:], eye[0] + eye[2] + eye[-1], eye[1] + eye[-2] + eye[-1] + eye[3]])
        assert cf.profile(bank).resolved[:8] == (0, 0, 0, 1, 1, 1, 2, 2)


def test_the_answer_does_not_depend_on_threads(monkeypatch):
    monkeypatch.setattr(selection, "_LONGEST_SLICE", 20_000)
    bank = cf.generate("independent", target=16, nuisance=10, sources=64, seed=3)
    assert cf.profile(bank, threads=1) == cf.profile(bank, threads=2) == cf.profile(bank, threads=5)


def test_a_time_limit_leaves_sound_bounds():
    bank = cf.generate("independent", target=16, nuisance=9, sources=64)
    exact, stopped = cf.profile(bank), cf.profile(bank, time_limit=0, certificate=True)
    assert (stopped.status, stopped.stopped) == ("bounded", "time limit")
    assert all(low <= t <= high for low, t, high in zip(stopped.lower, exact.resolved, stopped.upper, strict=True))
    assert cf.check(stopped.certificate).valid


def test_the_coded_bank_is_the_papers():
    for seed in range(3):
        bank = cf.generate("coded", seed=seed)
        assert (len(bank.target), len(bank.sources), cf.profile(bank).nuisance, cf.plan(bank).total) == (11, 19, 6, 15)


def test_the_comparison_families_have_the_papers_shapes():
    for degree, variables, shape in [(1, 3, (2, 2, 8)), (1, 4, (2, 3, 16)), (2, 4, (4, 7, 16))]:
        bank = cf.generate("reed-muller-bank", degree=degree, variables=variables, target=shape[0])
        assert (len(bank.target), cf.profile(bank).nuisance, len(bank.sources)) == shape
    result = cf.profile(cf.generate("spanning", target=3, nuisance=7, sources=12, seed=2))
    assert (result.nuisance, result.resolved[-1]) == (7, 3)

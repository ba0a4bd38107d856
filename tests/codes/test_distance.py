import json
from pathlib import Path

import numpy as np
import pytest

import callfront as cf
from callfront.codes import lightest
from callfront.core.fields import field_of
from callfront.linear import symmetry
from callfront.linear.algebra import basis
from callfront.linear.pair import Pair
from tests.banks import oracle
from tests.banks.test_certificates import bump, reason_after, stored
from tests.banks.test_profile import force

CASES = {case["name"]: case for case in json.loads(Path(__file__).with_name("css.json").read_text())}


def checks_of(name, seed=0):
    """hx and hz with their columns shuffled."""
    case = CASES[name]
    order = np.random.default_rng(seed).permutation(case["n"])
    return [np.array([np.isin(order, row) for row in case[kind]], int) for kind in ("hx", "hz")]


@pytest.mark.parametrize("name", CASES)
def test_reference_cases(name):
    hx, hz = checks_of(name)
    result = cf.distance(hx, hz, certificate=True)
    assert (result.distance, result.logicals, result.status) == (CASES[name]["d"], CASES[name]["k"], "optimal")
    checks, stabilisers = (hz, hx) if result.side == "x" else (hx, hz)
    assert sum(result.witness) == result.distance and not (checks @ result.witness % 2).any()
    assert oracle.rank([*stabilisers, result.witness]) > oracle.rank(stabilisers)
    if result.length <= 90 and "bch" not in name:
        assert cf.check(stored(result), (hx, hz)).valid


def test_each_side():
    wide, tall = (cf.distance(*checks_of(name), sides=True) for name in ("surface_3_by_7", "surface_7_by_3"))
    assert (wide.x, wide.z, tall.x, tall.z) == (3, 7, 7, 3)


@pytest.mark.parametrize("name", ["bb_72_12_6", "toric_L6", "surface_d7", "surface_3_by_7", "bb_90_8_10"])
def test_orbits_and_mirrored_sides_keep_the_answer(monkeypatch, name):
    force(monkeypatch, "clusters")
    look = symmetry.SymmetryFinder.step
    monkeypatch.setattr(symmetry.SymmetryFinder, "step", lambda self, _: look(self, 2e7))
    monkeypatch.setattr("callfront.linear.selection.NEGLIGIBLE_WORK", 0)
    monkeypatch.setattr(lightest, "_MIRROR_PRICE", 0)
    hx, hz = checks_of(name, 1)
    result = cf.distance(hx, hz, sides=True)
    assert result.distance == CASES[name]["d"] and max(result.x, result.z) == (7 if "by" in name else result.distance)
    assert not ((hz if result.side == "x" else hx) @ result.witness % 2).any()


@pytest.mark.parametrize("method", [None, "clusters"])
def test_the_lightest_error_equals_brute_force(monkeypatch, method):
    if method:
        force(monkeypatch, method)
        monkeypatch.setattr(Pair, "sparse_checks", property(lambda pair: pair._sparse[:, pair.kept]))
    errors = np.arange(2**14)[:, None] >> np.arange(14) & 1
    for seed in range(150):
        draws = np.random.default_rng(seed)
        checks, logicals = draws.random((draws.integers(5, 13), 14)) < 0.3, draws.random((2, 14)) < 0.2
        undetected = errors[~(errors @ checks.T % 2).any(axis=1) & (errors @ logicals.T % 2).any(axis=1)]
        result = cf.distance(checks=checks, logicals=logicals, certificate=True)
        assert result.distance == min(undetected.sum(axis=1), default=None), seed
        assert cf.check(stored(result)).valid


def test_cycles_equal_brute_force(monkeypatch):
    force(monkeypatch, "cycles")
    monkeypatch.setattr(Pair, "sparse_checks", property(lambda pair: pair._sparse[:, pair.kept]))
    errors = np.arange(1, 2**14)[:, None] >> np.arange(14) & 1
    for seed in range(150):
        draws = np.random.default_rng(seed)
        checks = np.array([draws.permutation(11) < 2 for _ in range(14)]).T[1:]
        logicals, passing = draws.random((2, 14)) < 0.15, errors[~(errors @ checks.T % 2).any(axis=1)]
        result = cf.distance(checks=checks, logicals=logicals, certificate=True)
        assert result.distance == min(passing[(passing @ logicals.T % 2).any(axis=1)].sum(axis=1), default=None), seed
        certificate = stored(result)
        assert cf.check(certificate).valid
        for state in certificate["proof"]["only"]["states"][-1:]:
            state["dimension"] = state["rank"] = result.distance - 1
            assert not cf.check(certificate).valid
        assert cf.weights(checks, parity_check=True, up_to=1).weights == (passing.sum(axis=1).min(),)


def test_a_large_surface_code_takes_polynomial_time():
    result = cf.distance(cf.generate("surface", rows=21, columns=25, shuffle=True), sides=True, certificate=True)
    assert sorted((result.x, result.z)) == [21, 25] and cf.check(result).valid


def test_a_qutrit_code():
    result = cf.distance(["111"], ["111"], field=3, certificate=True)
    assert result.distance == 2 and cf.check(result).valid


@pytest.mark.parametrize(("asked", "holds"), [(0, True), (6, True), (12, True), (13, False), (40, False)])
def test_at_least(asked, holds):
    result = cf.distance(*checks_of("bb_144_12_12"), at_least=asked)
    assert result.holds is holds and result.lower <= 12 <= result.upper
    assert asked == 12 or asked == 13 or result.distance is None


def test_a_time_limit_leaves_a_bound_and_a_witness():
    checks = np.random.default_rng(0).integers(2, size=(110, 220))
    result = cf.distance(checks=checks[:100], logicals=checks[100:], time_limit=0.2)
    assert result.distance is None and 4 < result.lower < result.upper == sum(result.witness) < 34
    assert not (checks[:100] @ result.witness % 2).any()


def test_looking_for_symmetries_gives_up_where_light_words_are_too_dear():
    # Local checks make information sets overlap far more than a random code's, so the estimate is far too low.
    checks = np.zeros((200, 2000), np.uint8)
    draws = np.random.default_rng(0)
    for column in range(2000):
        checks[(column**2 // 20200 + draws.integers(3, size=3)) % 200, column] = 1
    finder = symmetry.SymmetryFinder(Pair(field_of(2), basis(checks, field_of(2)), None))
    for _ in range(300):
        finder.step(1e18)
    assert finder.exhausted


def test_checks_that_do_not_commute_are_named():
    with pytest.raises(cf.InputError, match="hx row 2 and hz row 1"):
        cf.distance(["1100", "0110"], ["1100"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda c: bump(c["claim"], "distance", 1), "not its bounds"),
        (lambda c: bump(c["claim"], "upper", 1), "does not weigh"),
        (lambda c: c["claim"].update(distance=None, lower=6), "no state rules out"),
        (lambda c: c["claim"].update(witness=[1] + [0] * 24), "fails a check"),
        (lambda c: c["claim"].update(witness=[0] * 25), "flips no logical"),
        (lambda c: c["claim"].update(side="y"), "side"),
        (lambda c: bump(c["claim"], "logicals", 1), "1 logicals"),
        (lambda c: c["proof"]["z"]["states"].clear(), "no state rules out"),
        (lambda c: c["proof"]["z"]["states"][-1].update(dimension=4, rank=4), "a state is false"),
        (lambda c: c["problem"]["hx"].append("1" + "0" * 24), "commute"),
    ],
)
def test_a_tampered_distance_is_invalid(change, reason):
    assert reason in reason_after(stored(cf.distance(*checks_of("surface_d5"), certificate=True)), change)


def test_the_command(command, tmp_path):
    hx, hz, full, proof = (tmp_path / name for name in ("hx.txt", "hz.txt", "full.txt", "proof.json"))
    for path, checks in zip((hx, hz), checks_of("surface_3_by_7"), strict=True):
        np.savetxt(path, checks, fmt="%d")
    full.write_text("11\n")
    assert "X distance 3, Z distance 7" in command("distance", hx, hz, "--sides", "--certificate", proof).out
    assert command("check", proof, "--problem", hx, "--problem", hz).status == 0
    assert command("check", proof, "--problem", hz, "--problem", hx).status == 1
    asked = command("distance", hx, hz, "--at-least", 2)
    assert asked.status == 0 and asked.out.startswith("Yes")
    assert "no distance" in command("distance", full, full).out
    assert command("distance", full, full, "--json").json["distance"] is None
    assert command("distance", hx).refused("hx and hz")


def qudit_toric(size, q):
    """hx and hz of the toric code over a prime field."""
    step = (np.eye(size, dtype=int) - np.roll(np.eye(size, dtype=int), 1, axis=1)) % q
    across, down = np.kron(np.eye(size, dtype=int), step), np.kron(step, np.eye(size, dtype=int))
    return np.hstack((across, down)), np.hstack((down.T, -across.T % q))


@pytest.mark.parametrize(("size", "q"), [(10, 3), (21, 3), (12, 7)])
def test_a_qudit_toric_code(size, q):
    hx, hz = qudit_toric(size, q)
    result = cf.distance(hx, hz, field=q)
    assert (result.distance, result.logicals) == (size, 2)
    assert not ((hz if result.side == "x" else hx) @ result.witness % q).any()


def test_clusters_reach_a_qutrit_toric_code(monkeypatch):
    force(monkeypatch, "clusters")
    assert cf.distance(*qudit_toric(7, 3), field=3).distance == 7


def test_the_largest_published_bicycle_code():
    result = cf.distance(cf.generate("bivariate-bicycle", length=288, shuffle=True), threads=1)
    assert (result.distance, result.logicals) == (18, 12)
    assert result == cf.distance(cf.generate("bivariate-bicycle", length=288, shuffle=True), threads=3)


@pytest.mark.parametrize(("name", "expected"), [("LP_714", 16), ("LP_1054", 20), ("TN_144_2_13", 13)])
def test_published_distances(shared, name, expected):
    assert cf.distance(cf.load(shared / "data" / "codes" / f"{name}.npz")).distance == expected


def test_counts_of_lightest_words():
    steane = ["1101100", "1011010", "0111001"]
    listed = cf.distance(steane, steane, list_up_to=7)
    assert (cf.distance(steane, steane, count=True).count, listed.count, listed.all_listed) == (14, 14, True)
    assert [word.weight for word in listed.words] == [3] * 14 + [7] * 2
    cut = cf.distance(steane, steane, list_up_to=7, most_listed=9)
    assert [word.weight for word in cut.words] == [3] * 9 and cut.all_listed is False and cut.count == 14
    assert cf.weights(cf.generate("golay"), count=True).count == 759
    # Each X error of weight 1 is a logical, and the only Z logical has weight 4.
    assert cf.distance(["1100", "0110", "0011"], np.zeros((0, 4)), count=True).count == 4
    assert cf.distance(*qudit_toric(4, 3), field=3, count=True).count == 2 * 2 * 4 * 2


def test_only_a_witness():
    hx, hz = checks_of("bb_144_12_12")
    result = cf.distance(hx, hz, upper_only=True, seed=5, at_least=13)
    assert (result.upper, result.holds, result.status) == (12, False, "bounded")
    assert not ((hz if result.side == "x" else hx) @ result.witness % 2).any()
    result = cf.weights(cf.generate("golay"), upper_only=True, time_limit=0.1)
    assert (result.upper, result.status, result.stopped) == ((8,), "bounded", "only a witness was asked for")


@pytest.mark.parametrize(("asked", "holds"), [(7, True), (8, True), (9, False)])
def test_at_least_for_a_classical_code(asked, holds):
    assert cf.weights(cf.generate("golay"), at_least=asked).holds is holds


def test_a_long_bch_code_meets_its_bound():
    result = cf.weights(cf.generate("bch", length=255, distance=9), up_to=1)
    assert (result.dimension, result.weights) == (223, (9,)) and "bch bound" in result.methods

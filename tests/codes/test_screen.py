import numpy as np
import pytest

import callfront as cf
from benchmarks.code_families import bicycle_codes
from callfront.codes.small_css import UNDECIDED, small_css_bounds
from tests.codes.test_distance import CASES, checks_of


def lightest(checks, stabilizers):
    """Brute force, for one side."""
    n = checks.shape[1]
    errors = np.arange(1, 2**n)[:, None] >> np.arange(n) & 1
    sums = (np.arange(2 ** len(stabilizers))[:, None] >> np.arange(len(stabilizers)) & 1) @ stabilizers % 2
    trivial = set(map(bytes, sums.astype(np.uint8)))
    passing = errors[~(errors @ checks.T % 2).any(axis=1)].astype(np.uint8)
    return min((int(error.sum()) for error in passing if bytes(error) not in trivial), default=None)


def test_the_kernel_equals_brute_force():
    decided = 0
    for hx, hz in bicycle_codes(60, 4, 2, terms=2):
        k, lower, upper = small_css_bounds(*(matrix.entries for matrix in cf.CssCode(hx, hz)), 0)
        decided += k != UNDECIDED
        assert k == UNDECIDED or lower == upper == min(lightest(hx, hz), lightest(hz, hx))
    assert decided == 60


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("at_least", [None, 5, 8])
def test_rows_equal_single_calls(at_least, shuffle):
    codes = [*bicycle_codes(50, 9, 6, shuffle=shuffle), *bicycle_codes(20, 7, 3, shuffle=shuffle, encoding=False)]
    codes += [checks_of(name) for name, case in CASES.items() if case["n"] < 100]
    result = cf.screen(iter(codes), at_least=at_least)
    assert [row.name for row in result.rows] == list(range(len(codes))) and result.stopped is None
    for row, code in zip(result.rows, codes, strict=True):
        alone = cf.distance(*code)
        assert row.logicals == alone.logicals
        if alone.distance is None:
            assert row.lower is row.upper is row.holds is None
        elif at_least is None:
            assert (row.distance, row.status) == (alone.distance, "optimal")
        else:
            assert row.lower <= alone.distance <= row.upper and row.holds == (alone.distance >= at_least)


def test_a_folder_of_every_kind(tmp_path, command):
    hx, hz = checks_of("surface_3_by_7")
    for name, matrix in {"a_hx.txt": hx, "a_hz.txt": hz, "QX21.txt": hx, "QZ21.txt": hz}.items():
        np.savetxt(tmp_path / name, matrix, fmt="%d")
    cf.generate("golay").save(tmp_path / "golay.json")
    cf.generate("surface", distance=5).save(tmp_path / "surface.json")
    (tmp_path / "five.txt").write_text("XZZXI\nIXZZX\nXIXZZ\nZXIXZ\n")
    (tmp_path / "README.md").write_text("Some codes.")
    rows = command("screen", tmp_path, "--json").json["rows"]
    assert {row["name"]: (row["kind"], row["distance"]) for row in rows} == {
        "QX21.txt": ("css", 3),
        "a_hx.txt": ("css", 3),
        "five.txt": ("stabilizer", 3),
        "golay.json": ("classical", 8),
        "surface.json": ("css", 5),
    }
    assert cf.screen(tmp_path, at_least=4).passed == ("golay.json", "surface.json")
    (tmp_path / "a_hz.txt").unlink()
    assert command("screen", tmp_path).refused("a_hx.txt", "no a_hz.txt")


def test_a_bad_code_is_named():
    with pytest.raises(cf.InputError, match="code 21: .*do not commute"):
        cf.screen([*bicycle_codes(20, 6, 6), (["11000000"], ["01100000"])])


def test_a_hard_code_is_left_with_bounds():
    hard = np.random.default_rng(0).integers(2, size=(150, 300))
    rows = cf.screen([hard, ["111"]], time_limit_each=0.05).rows
    assert (rows[0].status, rows[0].stopped, rows[1].distance) == ("bounded", "time limit", 3)

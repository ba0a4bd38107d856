"""Distances of stabilizer and subsystem codes, against brute force and published values."""

import itertools
import pickle

import numpy as np
import pytest
import stim
from scipy import sparse

import callfront as cf
from callfront.codes.stabilizers import distance, encodings
from callfront.codes.stabilizers.distance import NO_LOGICALS
from callfront.core.fields import field_of
from tests.stabilizers.examples import EIGHT, FIVE, STEANE, bacon_shor, listed_codes, random_code, surface


def products(field, left, right):
    n = left.shape[1] // 2
    return field.add(
        field.product(left[:, :n], right[:, n:].T), field.negative(field.product(left[:, n:], right[:, :n].T))
    )


def words(q, length):
    return np.array(list(itertools.product(range(q), repeat=length)), np.uint8)


def brute_force(rows, q):
    """k, and the weight of every logical operator, from all q^(2n) operators."""
    field, n = field_of(q), rows.shape[1] // 2
    group = np.unique(field.product(words(q, len(rows)), rows), axis=0)
    centre = group[~products(field, group, rows).any(axis=1)]
    every = words(q, 2 * n)
    logical = set(map(tuple, every[~products(field, every, centre).any(axis=1)].tolist())) - set(
        map(tuple, group.tolist())
    )
    k = n - round(np.log(len(group) * len(centre)) / np.log(q)) // 2
    found = logical if k else set(map(tuple, centre[1:].tolist()))
    return k, {word: sum(bool(x or z) for x, z in zip(word[:n], word[n:], strict=True)) for word in found}


def random_rows(random, q, n, commuting):
    """Generators that are dense, CSS, or CSS only after row operations."""
    field, shape, rows = field_of(q), random.integers(3), np.zeros((0, 2 * n), np.uint8)
    for _ in range(random.integers(n - 2, n + 2)):
        choices = random.integers(q, size=(200, 2 * n), dtype=np.uint8)
        if shape:
            choices.reshape(-1, 2, n)[:, random.integers(2)] = 0
        if commuting or random.integers(3):
            choices = choices[~products(field, choices, rows).any(axis=1)]
        rows = np.concatenate((rows, choices[:1]))
    return field.product(random.integers(q, size=(len(rows),) * 2), rows) if shape == 2 else rows


@pytest.mark.parametrize("form", ["symplectic", "gauge"])
@pytest.mark.parametrize(
    ("q", "n", "encoding"),
    [
        (2, 6, "sets"),
        (2, 6, "errors"),
        (2, 6, "simplex"),
        (3, 4, "errors"),
        (3, 4, "simplex"),
        (3, 4, "supports"),
        (4, 3, "errors"),
        (4, 3, "simplex"),
    ],
)
def test_random_codes_agree_with_brute_force(q, n, encoding, form, monkeypatch):
    monkeypatch.setattr(encodings, "_suits_information_sets", lambda _: encoding == "simplex")
    monkeypatch.setattr(distance, "MOST_QUBITS", 512 if encoding == "sets" else 0)
    monkeypatch.setattr(distance, "_SMALL_FIELD", 2 if encoding == "supports" else q)
    random = np.random.default_rng([q, n, len(form), len(encoding)])
    for _ in range(20 if q == 2 else 8):
        rows = random_rows(random, q, n, form == "symplectic")
        k, weights = brute_force(rows, q)
        asked = {form: rows, "field": q, "threads": 1}
        result = cf.distance(**asked, certificate=True)
        d = min(weights.values(), default=None)
        assert (result.logicals, result.distance, result.status) == (k, d, "optimal")
        assert cf.check(result, rows).valid
        if d is None:
            continue
        assert weights[result.witness] == len(result.support) == d
        assert [cf.distance(**asked, at_least=bound).holds for bound in (d, d + 1)] == [True, False]
        listed = cf.distance(**asked, list_up_to=d + 1)
        assert cf.distance(**asked, count=True).count == listed.count
        assert listed.count == list(weights.values()).count(d) and listed.all_listed
        operators = np.zeros((len(listed.words), 2, n), int)
        for operator, word in zip(operators, listed.words, strict=True):
            operator[::-1, word.support] = np.divmod(word.entries, q)
        found = sorted(map(tuple, operators.reshape(-1, 2 * n).tolist()))
        assert found == sorted(word for word, weight in weights.items() if weight <= d + 1)


@pytest.mark.parametrize(
    ("asked", "parameters"),
    [
        ({"hx": FIVE}, (5, 1, 3, None)),
        ({"hx": EIGHT}, (8, 3, 3, None)),
        ({"hx": ("XXXX", "ZZZZ")}, (4, 2, 2, None)),
        ({"hx": surface(15, xzzx=True)}, (225, 1, 15, None)),
        ({"gauge": FIVE}, (5, 1, 3, 0)),
        ({"gauge": bacon_shor(3, 3)}, (9, 1, 3, 4)),
        ({"gauge": bacon_shor(13, 11)}, (143, 1, 11, 120)),
    ],
)
def test_published_codes(asked, parameters):
    result = cf.distance(**asked, threads=1)
    assert (result.length, result.logicals, result.distance, result.gauge_qubits) == parameters
    assert stim.PauliString(result.pauli).pauli_indices() == list(result.support)
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("q", [2, 3, 4, 5, 9, 17, 256, 65521])
def test_the_five_qudit_code_has_distance_three_over_any_field(q):
    minus = int(field_of(q).negative(np.array(1)))
    rows = [[*np.roll([1, 0, 0, minus, 0], shift), *np.roll([0, 1, minus, 0, 0], shift)] for shift in range(4)]
    result = cf.distance(symplectic=np.array(rows), field=q, count=True, threads=1)
    assert (result.distance, result.count) == (3, 10 * (q * q - 1))  # It is MDS: each triple holds one logical qudit.


def test_sparse_codes_with_other_letters_agree_with_the_search_of_all_errors(monkeypatch):
    monkeypatch.setattr(distance, "MOST_QUBITS", 0)
    random = np.random.default_rng(0)
    for _ in range(10):
        renamed = [dict(zip("IXYZ", ["I", *random.permutation(list("XYZ"))], strict=True)) for _ in range(25)]
        code = ["".join(names[letter] for names, letter in zip(renamed, row, strict=True)) for row in surface(5)]
        code = [row for row in code if random.random() < 0.95]
        result = cf.distance(code, threads=1, certificate=True)
        assert result.distance == cf.distance(code, count=True, threads=1).distance
        assert cf.check(result, code).valid


def test_a_twisted_toric_code_is_not_taken_for_css():
    code = ["".join(np.roll(list("XIIZZIIX".ljust(25, "I")), shift)) for shift in range(25)]
    assert cf.distance(code, threads=1).distance == 7  # The cyclic [[t² + (t + 1)², 1, 2t + 1]] code.


def test_a_css_code_counts_its_mixed_operators_and_keeps_its_sides():
    checks = ["1101100", "1011010", "0111001"]
    assert cf.distance(checks, checks, count=True, threads=1).count == 14
    result = cf.distance(STEANE, count=True, sides=True, threads=1)
    assert (result.count, result.x, result.z, result.kind) == (21, 3, 3, "stabilizer")


def test_a_list_is_cut_at_most_listed():
    result = cf.distance(FIVE, list_up_to=5, most_listed=40, threads=1)
    assert [word.weight for word in result.words] == [3] * 30 + [5] * 10
    assert (result.all_listed, result.status) == (False, "optimal")
    assert cf.distance(FIVE, list_up_to=5, most_listed=48, threads=1).all_listed


def test_a_stabilizer_state_follows_the_tables():
    result = cf.distance([*FIVE, "ZZZZZ"], threads=1)
    assert (result.logicals, result.distance, result.notes) == (0, 3, (NO_LOGICALS,))


def test_every_code_of_the_tables_has_its_listed_distance(shared):
    for path in sorted((shared / "data" / "codes").glob("grassl_*.txt")):
        for (n, _, d), rows in listed_codes(path):
            result = cf.distance(symplectic=rows, threads=1)
            assert (result.length, result.logicals, result.distance) == (n, n - len(rows), d)


def test_a_stopped_search_gives_bounds_and_resumes(tmp_path):
    code = ["".join(np.roll(list("XIIZZIIX".ljust(25, "I")), shift)) for shift in range(25)]
    stopped = cf.distance(code, time_limit=0, checkpoint=tmp_path / "saved", certificate=True, threads=1)
    assert stopped.status == "bounded" and stopped.lower <= 7 <= stopped.upper == len(stopped.support)
    assert cf.check(stopped, code).valid and "<html" in stopped.to_html()
    assert cf.distance(code, checkpoint=tmp_path / "saved", threads=1).distance == 7
    with pytest.raises(cf.InputError, match="another question"):
        cf.distance(code, checkpoint=tmp_path / "saved", count=True)
    with pytest.raises(cf.InputError, match="another problem"):
        cf.distance(FIVE, checkpoint=tmp_path / "saved")


def test_upper_only_gives_a_logical_operator():
    result = cf.distance(EIGHT, upper_only=True, seed=3, time_limit=0.05, threads=1)
    witness = stim.PauliString(result.pauli)
    assert witness.weight == result.upper >= 3 and all(witness.commutes(stim.PauliString(row)) for row in EIGHT)


def test_upper_only_lightens_the_witness_of_a_dense_code_and_leaves_the_lower_bound():
    rows = random_code(np.random.default_rng(0), 60, 56)
    first = cf.distance(symplectic=rows, time_limit=0, threads=1)
    result = cf.distance(symplectic=rows, upper_only=True, at_least=first.upper, time_limit=60, threads=1)
    assert result.upper < first.upper and (result.lower, result.holds) == (first.lower, False)
    assert not products(field_of(2), rows, np.array([result.witness])).any()


def test_large_sparse_matrices_resume_a_checkpoint_of_dense_ones(tmp_path):
    checks, logicals = np.eye(299, 300, dtype=int) + np.eye(299, 300, 1, dtype=int), np.eye(1, 300, dtype=int)
    cf.distance(checks=checks, logicals=logicals, checkpoint=tmp_path / "saved", threads=1)
    for checkpoint in (None, tmp_path / "saved"):
        result = cf.distance(checks=sparse.csr_array(checks), logicals=logicals, checkpoint=checkpoint, threads=1)
        assert (result.distance, result.witness) == (300, (1,) * 300)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"hx": ["XXI", "IXX", "IIZ"]}, "generators 2 and 3 do not commute: 'IXX' and 'IIZ'.*gauge"),
        ({"symplectic": [[1, 0, 1, 0], [1, 0, 2, 0]], "field": 3}, "generators 1 and 2 do not commute"),
        ({"symplectic": ["101"]}, "3 entries"),
        ({"hx": FIVE, "field": 3}, "on qubits"),
        ({"hx": ["X(1) X(1) X(1)", "X(1) X(2) I"]}, "generator 1.*powers on qudits.*field"),
        ({"hx": ["X(1) X(2)", "Z(1) Z(1) I"], "field": 3}, "generator 2 has 3 qudits but generator 1 has 2"),
        ({"hx": ["X(1) X(3)"], "field": 3}, "3 is not in GF"),
        ({"hx": FIVE, "gauge": FIVE}, "got hx and gauge"),
        ({"hx": ["1100", "0011"]}, "one matrix.*symplectic"),
        ({"hx": FIVE, "sides": True}, "sides needs a CSS code"),
        ({"hx": FIVE, "count": True, "upper_only": True}, "count needs a proof"),
        ({"hx": FIVE, "list_up_to": 4, "at_least": 3}, "list_up_to needs the exact distance"),
        ({"hx": FIVE, "most_listed": 5}, "add list_up_to"),
        ({"hx": FIVE, "seed": -1}, "seed is -1"),
    ],
)
def test_bad_input_is_named(asked, message):
    with pytest.raises(cf.InputError, match=message):
        cf.distance(**asked)

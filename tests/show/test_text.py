"""The terminal's text: the field's notation, estimates, and what is summarised."""

import csv
import io
import subprocess
import sys
from dataclasses import replace

import pytest

import callfront as cf
from callfront.codes.results import UPPER_ONLY, Distance, Fault, ListedWord
from callfront.policies.designed import TossNode
from callfront.policies.tree import CallNode, OutputNode, TreePolicy, VerifyNode
from callfront.show.cells import Estimate
from callfront.show.outline import Outline
from callfront.show.text import as_text, view_text
from callfront.show.view import Table, View, finish_status

CODE = Distance(
    status="optimal",
    distance=2,
    lower=2,
    upper=2,
    witness=(1, 1, 0, 0),
    support=(0, 1),
    length=4,
    logicals=2,
    at_least=None,
    holds=None,
    methods=(),
    kind="css",
)
BOUNDED = {"status": "bounded", "stopped": "time limit", "distance": None}
NO_WITNESS = {"upper": None, "witness": None, "support": None}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        ({}, "[[4, 2, 2]]"),
        ({"field_size": 3}, "[[4, 2, 2]]_3"),
        ({"kind": "classical"}, "[4, 2, 2]"),
        ({"kind": "subsystem", "logicals": 1, "gauge_qubits": 1}, "[[4, 1, 2]] with 1 gauge qubit"),
        ({"kind": "circuit"}, "Circuit distance 2"),
        ({"kind": "checks"}, "Distance 2"),
        (BOUNDED | {"lower": 1}, "[[4, 2, 1–2]]"),
        (BOUNDED | {"lower": 1, "stopped": UPPER_ONLY}, "[[4, 2, ≤2]]"),
        (BOUNDED | NO_WITNESS | {"lower": 1, "logicals": None}, "[[4, ?, ≥1]]"),
        ({"at_least": 2, "holds": True}, "Yes, the distance is at least 2: [[4, 2, 2]]"),
        ({"at_least": 3, "holds": False}, "No, the distance is below 3: [[4, 2, 2]]"),
    ],
)
def test_a_distance_is_written_as_the_field_writes_it(changes, headline):
    result = replace(CODE, **changes)
    assert as_text(result).splitlines()[0] == headline and f"<h1>{headline}</h1>" in result.to_html()


def test_no_logical_qubit_from_two_matrices_suggests_the_symplectic_form():
    empty = replace(CODE, distance=None, lower=None, logicals=0, **NO_WITNESS)
    assert "no distance" in as_text(empty) and "--symplectic (symplectic=)" in as_text(empty)
    assert "symplectic" not in as_text(replace(empty, kind="stabilizer"))


def test_a_stabilizer_witness_is_given_by_its_paulis():
    result = replace(CODE, kind="stabilizer", witness=(1, 0, 0, 0, 1, 1, 0, 0), pauli="YZII")
    assert "of weight 2: YZII" in as_text(result)
    assert [row["entry"] for row in rows_of(result.to_csv(table="witness"))] == ["Y", "Z"]


def test_a_circuits_faults_are_listed_with_their_places():
    fault = Fault(error=7, detectors=(3,), observables=(0,), instruction="X_ERROR(0.1) 4", place="instruction 31")
    text = as_text(replace(CODE, kind="circuit", faults=(fault, replace(fault, error=9))))
    assert text.count("X_ERROR(0.1) 4  instruction 31") == 2


def test_a_list_of_words_is_cut_in_the_terminal_and_whole_in_the_csv():
    words = tuple(ListedWord(weight=2, support=(0, at), entries=(1, 1)) for at in range(1, 501))
    result = replace(CODE, words=words, all_listed=False, count=500)
    text = as_text(result)
    assert "10 of 500 rows" in text and "there may be more" in text and "500 logical operators of least" in text
    assert [row["support"] for row in rows_of(result.to_csv(table="words"))] == [f"[0, {at}]" for at in range(1, 501)]


def test_weights_are_printed_without_solving_for_their_subcodes():
    result = cf.weights(["1000111", "0100110", "0010101", "0001011"])
    assert as_text(result).startswith("[7, 4, 3]\n") and "subcodes" not in vars(result)


@pytest.mark.parametrize(
    ("value", "interval", "text"),
    [
        (0.933333, (0.9027, 0.9548), "93% (90% to 95%)"),
        (0.51234, (0.5093, 0.5154), "51.2% (50.9% to 51.5%)"),
        (1.0, (0.963, 1.0), "100% (96% to 100%)"),
        (0.997, (0.96, 0.9996), "99.7% (96% to 99.96%)"),
        (0.0, (0.0, 0.0), "0%"),
    ],
)
def test_an_estimate_has_the_digits_that_its_interval_supports(value, interval, text):
    assert str(Estimate(value, interval, percent=True)) == text


def test_the_held_out_success_is_the_headline_and_a_number_in_the_csv(here):
    result = cf.plan(cf.load("examples/optimisers.csv"), calls=3, verifications=1, folds=5)
    held = result.held_out[-1]
    assert round(100 * held.held_out) != round(100 * result.success)
    assert as_text(result).startswith(f"Success {held.held_out:.0%} ({held.interval[0]:.0%} to {held.interval[1]:.0%})")
    last = rows_of(result.to_csv(table="held-out"))[-1]
    assert [float(last[key]) for key in ("held out", "lower (95%)", "upper (95%)")] == [held.held_out, *held.interval]


def test_a_long_curve_is_sampled_with_both_ends():
    table = Table.of("curve", "A curve", ["x"], zip(range(1000))).sampled(4)
    lines = view_text(View(answer="", status=finish_status(), tables=[table])).splitlines()
    assert [int(line) for line in lines[-5:-1]] == [0, 333, 666, 999] and "4 of 1,000 rows" in lines[-1]


def test_bounds_in_a_table_are_rounded_outwards_whatever_its_places():
    table = Table.of("bounds", "Bounds", ["lower", "upper"], [(2 / 3, 1 / 3)]).printed(places=2)
    assert view_text(View(answer="", status=finish_status(), tables=[table])).endswith("0.666666  0.333334")


def test_the_second_tree_of_a_toss_shows_only_its_differences():
    def call(*children):
        return CallNode(source="s", branches=tuple(zip("abc", children, strict=True)), otherwise=children[0])

    leaves = OutputNode("x"), OutputNode("y"), VerifyNode("x", 3, 4), VerifyNode("x", 3, 4), OutputNode("z")
    policy = TreePolicy((TossNode(((0.25, 1), (0.75, 2))), call(3, 4, 5), call(3, 7, 6), *leaves), {})
    assert Outline(policy, None).lines()[4:] == [
        "│  └─ c: verify x; else answer y",
        "└─ 0.75: call s",
        "   ├─ b: answer z",
        "   └─ any other reply: as in the toss's first branch",
    ]


def test_no_view_needs_a_heavy_library_to_be_printed():
    code = (
        "import importlib, sys; from callfront.show import registry, text\n"
        "for view in registry._VIEWS.values(): importlib.import_module('callfront.' + view.rpartition('.')[0])\n"
        "print(*{'matplotlib', 'jinja2', 'numba'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_weights_stopped_before_the_rank_is_known_have_a_text_and_a_page():
    unknown = dict.fromkeys(("weights", "lower", "upper", "supports"), ()) | {"dual_weights": None}
    result = replace(
        cf.weights(["110", "011"]),
        status="bounded",
        stopped="time limit",
        dimension=None,
        subcode_dimension=None,
        **unknown,
    )
    assert as_text(result).startswith("[3, ?]\n") and "allow more time" in result.to_html()

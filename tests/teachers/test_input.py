"""Teachers from Python, from files and from `generate`, and the command."""

import csv
import json
from fractions import Fraction

import numpy as np
import pytest

import callfront as cf

BITS = cf.Teacher(["0011", "0101", "1100"], [2, 1, 1])
WORDS = cf.Teacher([["the", "count", "left"], ["a", "text", "came"]])


def test_every_form_in_python_gives_the_same_teacher():
    assert cf.Teacher(["0011", "1100", "0011", "0101", "1111"], [0.25, "1/4", Fraction(1, 4), 0.25, 0]) == BITS
    assert (
        cf.Teacher({"0101": 1, "0011": 2, "1100": 1}) == cf.Teacher(map(list, ["0011", "0011", "0101", "1100"])) == BITS
    )
    assert cf.Teacher(np.eye(2, dtype=np.uint8), np.array([3, 1])).weights == (Fraction(1, 4), Fraction(3, 4))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cf.Teacher(["ab", "abc"]), r"rows\[1\] has 3 tokens but rows\[0\] has 2"),
        (lambda: cf.Teacher(["ab", "ba"], [1, -0.5]), r"weight of rows\[1\] is -0.5, which is negative"),
        (lambda: cf.Teacher(["ab", "ba"], [1]), "2 rows but 1 weights"),
        (lambda: cf.Teacher(["ab", "ba"], [0, 0]), "every weight is 0"),
        (lambda: cf.Teacher(["ab", "ba"], [1, float("nan")]), "give a number"),
        (lambda: cf.Teacher("abba"), "give a list of sequences"),
        (lambda: cf.Teacher([]), "give a list of sequences"),
        (lambda: cf.Teacher([[0, None]]), "has the token None"),
        (lambda: cf.Teacher([[0, [1]]]), r"has the token \[1\]"),
        (lambda: cf.Teacher.markov([[0.5, 0.4], [0.5, 0.5]], 4), r"transition\[0\] sums to"),
        (lambda: cf.Teacher.markov([[1, 0], [0, 1]], 4), "pick one with start"),
        (lambda: cf.Teacher.markov([[0, 1], [1, 0]], 4, [1, 0]), "not stationary"),
        (lambda: cf.schedule(BITS, sampler="llada"), "rounds is missing"),
        (lambda: cf.schedule(BITS, 1, sampler="llada", block=2), "the total for 2 blocks"),
        (lambda: cf.schedule(BITS, 2, sampler="llada", temperature=-1), "temperature is -1"),
        (lambda: cf.schedule(BITS, 2, block=2), "block is a sampler's setting"),
        (lambda: cf.schedule(BITS, 2, sampler="llada", temperature=0.7, exact=True), "fractions need"),
        (lambda: cf.schedule(BITS, sampler=cf.Sampler(tokens=[1, 2])), "make them sum to 4"),
        (lambda: cf.schedule(BITS, sampler=cf.Sampler(groups=[[0, 1], [1, 2, 3]])), "just once"),
        (lambda: cf.schedule(BITS, 2, sampler="llada", denoiser=lambda *_: {"0": 0.7}), "sum to 1"),
        (lambda: cf.schedule(BITS, 2, sampler="llada", denoiser=lambda *_: {0: 1}), "the teacher's is '0'"),
        (lambda: cf.schedule(BITS, batches=[2, 2]), "batches is for an oracle"),
        (lambda: cf.schedule(cf.Matrix(np.eye(2, dtype=np.uint8)), 2), "may be sequences or may generate a code"),
    ],
)
def test_bad_input_gets_one_clear_line(make, message):
    with pytest.raises(cf.InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("name", "text", "teacher"),
    [
        ("a.txt", "0011\r\n0101\r\n\r\n1100\r\n0011\r\n", BITS),
        ("a.txt", "# four bits\n0 0 1 1\n0 1 0 1\n1 1 0 0\n0 0 1 1", BITS),
        ("a.txt", "0011 0.5\n0101 0.25\n1100 1/4\n", BITS),
        ("a.txt", "sequence weight\n0011 2\n0101 1\n1100 1\n", BITS),
        ("a.txt", "the count left\na text came\n", WORDS),
        ("a.txt", "sequence\ntext\nword\n", cf.Teacher(["text", "word"])),
        ("a.txt", "live\ntext\nlove\n", cf.Teacher(["live", "text", "love"])),
        ("a.txt", "live\nlove\nword\n", cf.Teacher(["live", "love", "word"])),
        ("a.csv", "sentence\nthe count left\na text came\n", WORDS),
        ("a.csv", "the,count,left\na,text,came\n", WORDS),
        ("a.csv", "\ufeffMy bits\n\nSequence;Probability\n0011;0,5\n0101;0,25\n1100;0,25\n", BITS),
        ("a.csv", "sequence\n0011\n0101\n1100\n0011\n", BITS),
        ("a.csv", ",a,b,c,d,count\n0,0,0,1,1,2\n1,0,1,0,1,1\n2,1,1,0,0,1\n", BITS),
        ("a.csv", "x1,x2,x3,x4\n0,0,1,1\n0,1,0,1\n1,1,0,0\n0,0,1,1\n", BITS),
        ("a.csv", "Bits\n\nx4,x1,x2,x3\n1,0,0,1\n1,0,1,0\n0,1,1,0\n1,0,0,1\n", BITS),
        ("a.csv", "t1,t2\nt2,t1\n", cf.Teacher([["t1", "t2"], ["t2", "t1"]])),
        ("a.tsv", "0\t0\t1\t1\n0\t1\t0\t1\n1\t1\t0\t0\n0\t0\t1\t1\n", BITS),
        ("a.json", '{"Sequences": ["0011", "0101", "1100"], "weights": [0.5, "1/4", 0.25]}', BITS),
        ("a.json", '{"rows": ["0011", "0101", "1100"], "weights": [2, 1, 1]}', BITS),
        ("a.json", '{"0011": 2, "0101": 1, "1100": 1}', BITS),
        ("a.json", '[["the", "count", "left"], ["a", "text", "came"]]', WORDS),
        ("a.jsonl", '{"text": "the count left"}\n{"text": "a text came"}\n', WORDS),
        ("a.json", '{"transition": [[0.9, 0.1], [0.3, 0.7]], "length": 8}', cf.generate("chain")),
    ],
)
def test_a_file_as_people_write_it(name, text, teacher, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert cf.load(tmp_path / name, teacher=True) == teacher


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0011\n\n010\n", "line 3 has 3 tokens but line 1 has 4"),
        ("sequence,weight\n01,1\n10,-2\n", "the weight of row 2 (line 3) is -2"),
        ("sequence,weight\n01,1\n10,\n", "the cell is empty"),
        ("sequence,p\n01,0.2\n10,0.8\n", "name it weight"),
        ("sequence,weight\n", "no rows"),
        ("x1,x2,note\n0,1,seen\n", "not numbered like the rest"),
        ("sequence,weight\nabcde,1\nTotal,1\n", "row of totals"),
        ("x1,x2\n0,1\n1.0,0\n", "row 2 (line 3) has the token '1.0', and another is '1'"),
        ("in york\nin york\0\n", "line 2 has the token 'york\\x00'"),
        ("0011,2\n0101,1\n", "may hold weights or tokens"),
        ("word\nlive\nlove\n", "may be a header or a sequence"),
        ("0,1,2\n0,1,1\n1,0,0\n", "may name the columns"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused(text, words, tmp_path, command):
    (tmp_path / "a.csv").write_text(text)
    assert command("schedule", tmp_path / "a.csv", "--rounds", 2).refused("a.csv", words)


@pytest.mark.parametrize(
    ("family", "rows"), [("shuffles", 720), ("parity", 128), ("sudoku", 288), ("chain", 256), ("pairs", 64)]
)
def test_a_generated_teacher_is_read_back(family, rows, tmp_path, command):
    teacher = cf.generate(family)
    for name in ("a.json", "a.csv"):
        assert command("generate", family, "--out", tmp_path / name).status == 0
    assert len(teacher.rows) == rows and cf.load(tmp_path / "a.json") == teacher
    assert cf.load(tmp_path / "a.csv").weights == teacher.weights


def test_the_command_reads_a_code_and_checks_its_certificate(tmp_path, command):
    (code := tmp_path / "code.txt").write_text("1011\n0101\n")
    as_code = command("schedule", code, "--field", 2, "--groups", "[[0, 2], [1, 3]]", "--json").json
    assert (as_code["teacher"], as_code["tv"]) == ("a [4, 2] code over GF(2)", "3/4")
    for reading in (["--field", 2], []):
        assert command("schedule", code, *reading, "--rounds", 1, "--certificate", tmp_path / "proof.json").status == 0
        assert command("check", tmp_path / "proof.json", "--problem", code, *reading).status == 0
    assert command("check", tmp_path / "proof.json", "--problem", code, "--field", 2).status == 1


@pytest.mark.parametrize(
    ("family", "options", "words"),
    [
        ("parity --length 4", "--rounds 2", "best fixed order has a KL of 0 nats"),
        ("parity --length 4", "--rounds 2 --sampler all", "the nearest sampler is"),
        ("chain --length 4", "--rounds 2 --sampler llada --temperature 0", "llada is 0.45325 from"),
        ("chain --length 99 --transition 0.5,0.5;0.1,0.9", "--rounds 3 --sampler all", "at a KL of"),
        ("chain --length 99", "--rounds 3 --sampler mdlm", "has a KL of at most"),
    ],
)
def test_each_result_has_its_page_figure_table_and_json(family, options, words, tmp_path, command):
    teacher, page, table = (tmp_path / name for name in ("a.json", "a.html", "a.csv"))
    command("generate", *family.split(), "--out", teacher)
    done = command("schedule", teacher, *options.split(), "--report", page, "--csv", table)
    assert (done.status, done.err) == (0, "") and words in done.out and "<svg" in page.read_text("utf-8")
    assert len(list(csv.reader(table.read_text("utf-8-sig").splitlines()))) > 1
    assert json.loads(command("schedule", teacher, *options.split(), "--json").out)["status"] in done.out

"""Every verb that has a result writes a page, a figure and a table, and leads its text with the page's headline."""

import csv
import html
import re
import shlex
import xml.etree.ElementTree as ET

import pytest

from callfront.cli.app import VERBS

WITHOUT_RESULT = {"generate", "environment"}  # They write problems.
GOLAY = "generate golay --length 24 --out code.json"
PLAN = "plan examples/portfolio.csv --calls 2 --verifications 1 --out plan.json"
RUNS = "examples/run_times.csv --cutoff 300"
PORTFOLIO = f"portfolio {RUNS} --no-features --folds 0 --out plan.json"
SCHEDULE = "schedule examples/oracle.json --pairs 6"

# What to run first, the command, and words of its answer.
JOBS = [
    (None, "plan examples/bank.json --calls 2 --verifications 0", "Success 1/8 = 0.125, with at most 2 calls"),
    (None, "plan examples/optimisers.csv --calls 2 --verifications 2 --grid --folds 3", "%) on held-out rows"),
    (None, "plan examples/flaky.json --calls 1 --verifications 2 --grid", "on the table's own 2 rows"),
    (None, "plan stored/learned.json", "Success 0.99"),
    (PLAN, "run plan.json --call 'sh -c \"echo yes\"' --verify true", "Answer: local search ("),
    (None, "profile examples/bank.json", "It takes 6 calls to resolve 4 of 4 target dimensions"),
    (None, "frontier examples/zipf8.json --verifications 1", "Success 1 with 1 verification needs"),
    (None, "frontier examples/portfolio.csv --success 0.9", "Success 0.9 with 0 verifications needs"),
    (None, "frontier examples/optimisers.csv --bits 0.1 --verifications 0", "With 0.1 bits"),
    (None, "price examples/optimisers.csv --verifications 1", "expected calls"),
    (None, "price examples/zipf8.json --verifications 1 --designed --success 0.9", "Success 0.9 takes"),
    (None, "price examples/models.csv --verifications 1 --calls 1 --folds 2", "on held-out rows"),
    (None, "cascade examples/portfolio.csv", "a problem, on new problems"),
    (None, "cascade examples/portfolio.csv --budget 2 --confidence 0.8 --false-accept 0.1", "on new problems"),
    (None, f"portfolio {RUNS} --folds 2", "On new instances, the portfolio solves"),
    (PORTFOLIO, f"audit {RUNS} plan.json", "On 200 instances, the portfolio solves"),
    (PORTFOLIO, "run plan.json --verify true", "Solved by"),
    (PLAN, "audit examples/portfolio.csv plan.json", "Success 0.958333"),
    (PLAN, "source-first examples/portfolio.csv plan.json", "success is 0.958333"),
    (None, "converse examples/flaky.json --verifications 1 --success 0.9", "needs at least"),
    (None, "separation 0.01 --error 0.0001", "0.0793201 bits with interleaving, and 0.99 with"),
    (None, "graph-entropy examples/pentagon.txt", "entropy is 1.32193 bits"),
    (None, "learn examples/labels.csv", "Fitted 4 target bits"),
    (GOLAY, "weights code.json", "[24, 12, 8]"),
    ("generate hamming --redundancy 4 --out code.json", "spectra code.json", "[15, 11, 3]"),
    ("generate surface --distance 3 --out code.json", "distance code.json --sides", "[[9, 1, 3]]"),
    (None, "screen examples/codes --at-least 4", "Distance at least 4:"),
    (None, f"{SCHEDULE} --rounds 3 --mixture", "the best schedule has batches"),
    (None, "schedule examples/oracle.json --rounds 4", "the best schedule has batches"),
    (None, f"{SCHEDULE} --batches 2,4", "with fixed labels"),
    (None, f"{SCHEDULE} --rounds 3 --sampler all", "the nearest of"),
    (None, f"{SCHEDULE} --rounds 3 --sampler llada", "llada is"),
    (None, "policy-bound examples/oracle.json --pairs 4 --rounds 3", "the best policy is at least"),
    (None, "schedule-table --pairs 4 --rounds 3", "of 9 settings"),
    (None, "self-test oracle.json", "The self-test passed"),
    (None, "ruler examples/bank.json --learner exact --sweep --curricula", "uses 3.00 of the 3 bits"),
    (None, "ruler examples/bank.json examples/bank.json --learner exact", "Pooled over 2 banks"),
    (None, "train examples/bank.json --out model --steps 2 --width 64 --layers 1", "Loss: "),
    (None, "experiment recorded --dry-run", "has finished 0 of"),
    (None, "pass-rates examples/portfolio.csv", "has the highest pass@1"),
    (None, "reproduce figure-5", "exact values match"),
    (None, "check stored/certificate-bank-plan.json", "valid: the whole claim is proved"),
]


def test_no_verb_is_forgotten():
    assert {line.split()[0] for _, line, _ in JOBS} == set(VERBS) - WITHOUT_RESULT


@pytest.mark.parametrize(("first", "line", "words"), JOBS, ids=[line for _, line, _ in JOBS])
def test_a_verb_writes_its_page_figure_and_table(first, line, words, here, command):
    if line.startswith("train"):
        pytest.importorskip("torch")
    (here / "oracle.json").write_text('{"pairs": 2, "tau": "1/8", "weights": ["1"], "probs": ["1/4"]}')
    if first:
        assert command(*shlex.split(first)).status == 0
    arguments = [*shlex.split(line), "--report", "my page.html", "--plot", "figure.svg", "--csv", "table.csv"]
    done = command(*arguments)
    assert (done.status, done.err) == (0, "")
    page = (here / "my page.html").read_text("utf-8")
    assert words in html.unescape(re.search("<h1>(.*)</h1>", page)[1])
    if not line.endswith("--dry-run"):  # That prints a bare list, for scripts.
        assert done.out.splitlines()[0] == html.unescape(re.search("<h1>(.*)</h1>", page)[1])
    assert page.index("<h1>") < page.index("<svg") < page.index("<table>") < page.index('class="status"')
    shown = re.sub("</?span>", "", re.search("<pre><code>(.*)</code>", page)[1])
    assert shlex.split(html.unescape(shown)) == ["callfront", *arguments]
    assert ET.parse(here / "figure.svg").findall(".//{*}text")
    header, *rows = csv.reader((here / "table.csv").read_text("utf-8-sig").splitlines())
    assert rows and {len(row) for row in rows} == {len(header)}

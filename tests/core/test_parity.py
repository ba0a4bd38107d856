"""Python and the command agree on every option's name, values and default, or the reference marks the difference."""

import inspect
import json
import re
import runpy
import shlex
from dataclasses import fields
from fractions import Fraction
from pathlib import Path

import pytest

import callfront as cf
from callfront.cli.tasks import Reading
from callfront.core.documents import json_text
from callfront.files.roles import KEYWORDS
from callfront.verbs import VERBS

ROOT = Path(__file__).parents[2]
REFERENCE = runpy.run_path(ROOT / ".ci/reference.py")


@pytest.mark.parametrize("name", VERBS)
def test_the_reference_explains_every_difference_between_the_signatures(name):
    explained = {one for _, names in REFERENCE["differences"](VERBS[name]) for one in names}
    assert REFERENCE["differing_names"](VERBS[name]) == explained


def test_the_reference_lists_no_difference_that_does_not_exist():
    used = {(key, name) for name, verb in VERBS.items() for key, _ in REFERENCE["differences"](verb)}
    assert {key for key, _ in used} == set(REFERENCE["DIFFERENCES"])
    assert used >= {(key, name) for key in REFERENCE["DIFFERENCES"] for name in key.rpartition(":")[0].split()}


def test_a_missing_keyword_and_another_default_are_noticed(monkeypatch):
    monkeypatch.setattr(cf, "separation", lambda flip, *, points=5, digits=3: None)
    assert REFERENCE["differing_names"](VERBS["separation"]) == {"error", "points", "digits"}


def test_the_reading_options_are_the_keywords_of_load():
    options = {item.name for item in fields(Reading)}
    constructors = {*inspect.signature(cf.Task).parameters, *inspect.signature(cf.Bank).parameters}
    assert set(KEYWORDS) <= options <= {*KEYWORDS, *constructors}


# A command line, the keywords of `load` that it stands for, and those of the function.
SAME_QUESTION = [
    ("plan portfolio.csv --calls 1 --folds 0", {}, {"calls": 1, "folds": 0}),
    ("plan portfolio.csv --calls 1 --folds 2", {}, {"calls": 1, "folds": 2}),
    ("plan optimisers.csv --calls 0 --folds Auto", {}, {"calls": 0, "folds": "AUTO"}),
    ("plan portfolio.csv --calls 0 --verifications 0", {}, {"calls": 0, "verifications": 0}),
    ("plan portfolio.csv --success MAX --memory 1/2", {}, {"success": "Max", "memory": "1/2"}),
    ("plan portfolio.csv --success 3/4", {}, {"success": Fraction(3, 4)}),
    ("plan portfolio.csv --calls 1 --kinds density=categorical", {"kinds": {"density": "categorical"}}, {"calls": 1}),
    ("plan flaky.json --calls 2 --no-repeat", {"repeat": False}, {"calls": 2}),
    ("plan flaky.json --calls 2 --repeat --false-accept 1/5", {"repeat": True, "false_accept": "1/5"}, {"calls": 2}),
    ("plan flaky.json --total 2 --order Source_First", {}, {"total": 2, "order": "SOURCE_FIRST"}),
    ("plan bank.json --method Lookahead_1 --folds auto", {}, {"method": "LOOKAHEAD_1", "folds": "auto"}),
    ("price portfolio.csv --budget 1/2 --folds 0", {}, {"budget": "1/2", "folds": 0}),
    ("price portfolio.csv --costs integer=1/2,density=2", {}, {"costs": {"integer": "1/2", "density": 2}}),
    ("frontier portfolio.csv --bits 1/2 --gap 1/1000", {}, {"bits": "1/2", "gap": "1/1000"}),
    ("converse flaky.json --reference 1/3,2/3 --success 4/5", {}, {"reference": ["1/3", "2/3"], "success": "4/5"}),
    ("pass-rates models.csv --sizes 2 --by kind", {}, {"sizes": 2, "by": "kind"}),
    ("pass-rates models.csv --sizes [1,2] --by kind --by size", {}, {"sizes": [1, 2], "by": ["kind", "size"]}),
    ("graph-entropy pentagon.txt --prior 1/2,1,1,1,0", {}, {"prior": ["1/2", 1, 1, 1, 0]}),
    ("ruler bank.json --learner Exact --secrets All", {}, {"learner": "EXACT", "secrets": "ALL"}),
    ("ruler bank.json --learner exact --sources x,0", {}, {"learner": "exact", "sources": ["x", 0]}),
    ("ruler bank.json --learner exact --curriculum None", {}, {"learner": "exact", "curriculum": "NONE"}),
    ("schedule oracle.json --batches 2,4,6", {}, {"batches": [2, 4, 6]}),
    ("schedule oracle.json --rounds 3 --batches Llada_Sizes", {}, {"rounds": 3, "batches": "LLADA_SIZES"}),
    ("schedule oracle.json --rounds 3 --sampler LLaDA", {}, {"rounds": 3, "sampler": "LLADA"}),
    ("policy-bound oracle.json --rounds 2 --kl-budget 100/3", {}, {"rounds": 2, "kl_budget": "100/3"}),
]


def without_timings(text):
    return json.loads(re.sub(r'("\w*seconds?\w*": )[^,}\n]+', r"\1null", text))


@pytest.mark.parametrize(("line", "reading", "keywords"), SAME_QUESTION, ids=[line for line, *_ in SAME_QUESTION])
def test_the_same_values_give_the_same_result(line, reading, keywords, command, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    verb, file, *options = shlex.split(line)
    ended = command(verb, file, *options, "--json")
    assert (ended.status, ended.err) == (0, "")
    result = getattr(cf, VERBS[verb].python_name)(cf.load(file, **reading), **keywords)
    assert without_timings(ended.out) == without_timings(json_text(result.to_json()))


@pytest.mark.parametrize("folds", [1, -1, "many"])
def test_a_bad_value_gets_the_same_message(folds, command):
    file = ROOT / "examples/portfolio.csv"
    with pytest.raises(cf.InputError) as caught:
        cf.plan(cf.load(file), calls=1, folds=folds)
    assert command("plan", file, "--calls", 1, "--folds", folds).refused(str(caught.value))

import numpy as np
import pytest

import callfront as cf
from tests.portfolio.runs import task_of, two_kinds

EXPECTED = [[[1.5, np.inf]], [[np.inf, 40]], [[np.inf, np.inf]]]
LONG = "instance,solver,time,status\np,a,1.5,SAT\np,b,3,crash\nq,a,60,TIMEOUT\nq,b,40,ok\nr,a,75,ok\nr,b,,memout\n"
EXITS = "instance,solver,time,status\np,a,1.5,0\np,b,3,1\nq,a,60,1\nq,b,40,0\nr,a,75,0\nr,b,2,1\n"


@pytest.fixture
def written(tmp_path):
    def write(text, name="runs.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("instance,a,b\np,1.5,timeout\nq,60,40\nr,600,inf\n", {}),
        ("Run times\n\nfile;a;b\np;1,5;TO\nq;60;40\nr;600;60\n", {}),
        ("task,a,b,n\np,1.5,60,3\nq,60,40,4\nr,60,60,5\n", {"sources": "n"}),
        ("a,b,n\n1.5,,3\n,40,4\n60,,5\n", {"accept": "a,b", "missing": "fail"}),
        ("a,b\n1.5,60\n60,40\n60,60\n", {"accept": "a,b", "cost": "a,b", "passing": "<60"}),
        ("world,cost:a,cost:b\np,1.5,60\nq,60,40\nr,60,60\n", {}),
        ("accept:a,accept:b,cost:a,cost:b\n1,0,1.5,3\n0,1,60,40\n1,0,75,60\n", {}),
        (LONG, {}),
        (EXITS, {"passing": "0"}),
        (EXITS.replace(",0\n", ",10\n").replace("status", "return code"), {"passing": "10"}),
        (LONG.replace("time,", "took,"), {"cost": "took", "passing": "ok,sat"}),
        ("Problem,Algorithm,CPU time (s)\np,a,1.5\np,b,60\nq,a,timeout\nq,b,40\nr,a,75\nr,b,60\n", {}),
    ],
)
def test_every_layout_gives_the_same_run_times(written, text, options):
    task = cf.load(written(text), cutoff=60, **options)
    assert task.responses == ("a", "b") and task.timing.run_times.tolist() == EXPECTED
    assert task.accept.tolist() == np.isfinite(EXPECTED)[:, 0].tolist()


def test_repeated_runs_keep_their_own_times_through_a_file_and_a_subset(written, tmp_path):
    cf.load(written(LONG + "p,a,60,timeout\nq,b,10,ok\nq,b,10,ok\n"), cutoff=60).save(tmp_path / "task.json")
    task = cf.load(tmp_path / "task.json").subset([0, 1])
    alone = {one.solver: one.par10 for one in cf.portfolio(task, folds=0).solvers}
    assert alone == pytest.approx({"a": ((1.5 + 600) / 2 + 600) / 2, "b": (600 + 20) / 2})


def _rows(row):
    return "instance,a,b,c\n" + "".join(f"p{at},{row(at)}\n" for at in range(30))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (_rows(lambda at: f"{min(3 * at, 60)},{60 - at},0.{at}"), "'c' never reaches the cutoff"),
        (_rows(lambda at: f"{min(3 * at, 60)},{60 - at},{100 * at}"), "'c' goes far past"),
        (_rows(lambda at: f"{min(3 * at, 30)},{at},30"), "give --cutoff 30"),
        ("instance,a,b\np,1,0\nq,0,1\n", "which are outcomes"),
        ("instance,a,b\np,-1,2\n", "or write timeout"),
        ("instance,a,b\np,soon,2\n", "the run time is 'soon'"),
        ("instance,a,b\np,,2\n", "--missing fail"),
        (LONG.replace("SAT", "maybe"), "--passing"),
        (EXITS, "may be exit statuses"),
        (EXITS.replace("status", "Exit_Code"), "may be exit statuses"),
        (EXITS.replace("status", "error"), "'error' may tell which runs failed"),
        (LONG.replace("status", "runtime"), "name one with --cost"),
    ],
)
def test_a_doubtful_table_is_refused(written, text, words):
    with pytest.raises(cf.InputError, match=words):
        cf.load(written(text), cutoff=60)


def test_a_scenario_brings_its_steps_and_folds(shared):
    task = cf.load(shared / "data" / "aslib" / "SAT11-HAND")
    source = task.timing.feature_steps["CG"].sources[0]
    assert task.cutoff == 5000 and len(set(task.timing.folds)) == 10
    assert task.timing.steps_for([source]) == ["CG", "Pre"] and source in task.shared_costs["Pre"]["sources"]


def test_no_other_verb_scores_a_list_past_the_cutoff():
    task = task_of([[90, np.inf], [np.inf, 90]], 100, sources={"n": [1, 1]})
    listing = cf.plan(cf.Task(accept=task.accept, responses=task.responses), calls=0, verifications=1)
    for overrun in (
        lambda: cf.price(task, verifications=1, calls=1, success="max"),
        lambda: cf.plan(task, calls=0, verifications=1),
        lambda: cf.plan(task, total=2),
        lambda: cf.plan(task, success=1),
        lambda: cf.audit(task, listing),
        lambda: cf.source_first(task, listing),
        lambda: cf.frontier(task, verifications=1),
        lambda: cf.converse(task, verifications=1),
        lambda: cf.cascade(task, success=0.5),
    ):
        with pytest.raises(cf.InputError, match="whole cutoff of 100 s; use portfolio"):
            overrun()
    assert cf.plan(task, calls=1).success == cf.price(task, success="max").success == 0.5


def test_nor_a_run_that_its_features_would_make_late():
    cheap, dear = (two_kinds(feature_steps={"all": {"sources": ["kind"], "seconds": time}}) for time in (5, 35))
    tree = cf.plan(cheap, calls=1, folds=0)
    assert tree.success == 1 and cf.plan(dear, calls=0, folds=0).success == 0.5
    for overrun in (
        lambda: cf.plan(dear, calls=1),
        lambda: cf.audit(dear, tree),
        lambda: cf.price(cheap, success=1, costs={"kind": 35}),
    ):
        with pytest.raises(cf.InputError, match="after its features; use portfolio"):
            overrun()


def test_the_command_names_portfolio_or_drops_the_cutoff_on_request(shared, command):
    words = "price", shared / "faults" / "two_cutoffs", "--verifications", 1, "--calls", 1, "--success", "max"
    assert command(*words).refused("use portfolio")
    assert command(*words, "--cutoff", "none", "--json").json["success"] == 1


def test_a_table_needs_a_cutoff(written, command):
    assert command("portfolio", written(LONG)).refused("--cutoff")

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import callfront as cf

DESCRIPTION = """scenario_id: toy
performance_measures: [PAR10]
maximize: no
performance_type: runtime
algorithm_cutoff_time: 1.0e+02
algorithm_cutoff_memory: '?'
default_steps: [cheap]
feature_steps:
  cheap: {provides: [no, size]}
  dear: {provides: [probe], requires: [cheap]}
"""
RUNS = """% Two solvers.
@RELATION ALGORITHM_RUNS_toy
@ATTRIBUTE instance_id STRING
@ATTRIBUTE repetition NUMERIC
@ATTRIBUTE algorithm STRING
@ATTRIBUTE PAR10 NUMERIC
@ATTRIBUTE runstatus {ok, timeout, memout, not_applicable, crash, other}
@DATA
007, 1, fast, 2.5, ok
007, 1, 'slow, sure', 40, ok
a/b.cnf,1,fast,1000,timeout
a/b.cnf,1,'slow, sure',7,crash
%
"""
FEATURES = """@relation FEATURE_VALUES_toy
@attribute instance_id STRING
@attribute repetition NUMERIC
@attribute no NUMERIC
@attribute size NUMERIC
@attribute probe {low, high}
@data
a/b.cnf,1,3,?,low
007,1,1,0.5,high
007,2,1,0.75,high
"""


@pytest.fixture
def scenario(saved):
    def write(description=DESCRIPTION, runs=RUNS, features=FEATURES):
        saved(description, "description.txt"), saved(features, "feature_values.arff")
        return saved(runs, "algorithm_runs.arff").parent

    return write


def test_a_scenario_is_a_task_whose_costs_are_capped_run_times(scenario):
    expected = cf.Task(
        worlds=["007", "a/b.cnf"],
        accept={"fast": [1, 0], "slow, sure": [1, 0]},
        cost={"fast": [2.5, 100], "slow, sure": [40, 7]},
        sources={"no": ["1", "3"], "size": [0.5, None]},
    )
    assert cf.load(scenario()).to_json() == expected.to_json()
    assert list(cf.load(scenario(), sources="*").kinds) == ["no", "size", "probe"]


def test_repetitions_are_counts_and_a_late_run_fails(scenario):
    task = cf.load(scenario(runs=RUNS + "007,2,fast,101,ok\n"))
    assert (task.passes[0, 0], task.trials[0, 0], task.cost[0, 0]) == (1, 2, 51.25)


def test_a_quality_needs_a_bound_and_is_no_cost(scenario):
    folder = scenario(DESCRIPTION.replace("runtime", "solution_quality"))
    with pytest.raises(cf.InputError, match="measures the quality 'PAR10'.*--passing"):
        cf.load(folder)
    task = cf.load(folder, passing="<=10")
    assert task.to_json()["accept"] == ["10", "00"] and task.cost is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"description": "a: [\nb"}, "description.txt: line 2 is not valid YAML"),
        ({"description": "[" * 5000}, "description.txt"),
        ({"description": DESCRIPTION.replace("PAR10", "time")}, "a column in algorithm_runs.arff"),
        ({"runs": RUNS.replace("2.5, ", "")}, "algorithm_runs.arff: line 9 is not valid ARFF"),
        ({"runs": RUNS.replace("2.5", "-1")}, "algorithm_runs.arff: row 1, column 'PAR10': the run time is -1"),
        ({"runs": RUNS.replace("runstatus", "status")}, "runstatus is missing"),
        ({"runs": RUNS.replace("a/b.cnf,1,fast", "%")}, "1 of 4 pairs"),
        ({"features": FEATURES.replace("a/b", "c")}, "feature_values.arff: 1 of 2 worlds have no row"),
    ],
)
def test_bad_scenarios_name_the_file(scenario, change, words):
    with pytest.raises(cf.InputError, match=words):
        cf.load(scenario(**change))


def test_no_output_replaces_a_file_of_the_scenario(scenario, command):
    folder = scenario()
    assert command("plan", folder, "--calls", 0, "--out", folder / "description.txt").refused("would replace")
    assert command("plan", folder, "--calls", 0, "--json").json["success"] == 0.5


@settings(suppress_health_check=list(HealthCheck), max_examples=2 * settings().max_examples)
@given(
    st.sampled_from(["description", "runs", "features"]), st.floats(0, 1), st.integers(0, 9), st.text("?,'{}%@ \n:-[1")
)
def test_a_damaged_scenario_is_read_or_refused(scenario, part, where, cut, added):
    text = {"description": DESCRIPTION, "runs": RUNS, "features": FEATURES}[part]
    at = int(where * len(text))
    try:
        assert len(cf.load(scenario(**{part: text[:at] + added + text[at + cut :]}), missing="fail"))
    except cf.InputError as error:
        assert "\n" not in str(error)

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pytest

import callfront as cf
from callfront.decoders.catalogue import EXPERIMENTS
from callfront.decoders.experiments import Trial, summarise
from callfront.decoders.runs import Run, Runs
from callfront.paper.catalogue import ITEMS

pytest.importorskip("torch")

NEURAL = [item.name for item in ITEMS if item.neural]


@cache
def perfect_experiment(name):
    """The experiment's real jobs and banks, with the exact posterior in place of each trained network."""
    done = {}
    for job in EXPERIMENTS[name]:
        score = cf.ruler(job.bank(), "exact", curricula=True, sweep=True, secrets=2)
        if job.acquisition:
            curricula = tuple(replace(one, runs=perfect_runs(one)) for one in score.curricula)
            score = replace(score, runs=perfect_runs(score), curricula=curricula)
        options = {"steps": 6000, "contexts": 64} | dict(job.options)
        recipe = SimpleNamespace(**options)
        training = SimpleNamespace(loss=0.5, steps=recipe.steps, recipe=recipe, held_out_accuracy=1.0)
        done[job] = Trial(name=job.name, training=training, score=score)
    return summarise(name, tuple(job.name for job in done), done, None)


def perfect_runs(score):
    same = {"coset_mass": 1.0, "bits_used": score.bits_used, "samples": score.samples, "calls": len(score.sources)}
    return Runs.of([Run(locked_in=0, locked_in_calls=0, target_rollouts=1, discovered_at=1, **same)] * 3)


@pytest.fixture
def perfect(monkeypatch):
    monkeypatch.setattr(cf, "experiment", lambda name, **_: perfect_experiment(name))


def test_a_perfect_decoder_agrees_at_d_5_and_differs_where_the_papers_fails(perfect):
    result = cf.reproduce(NEURAL, neural=True)
    verdicts = {(item.name, row.what): row.verdict for item in result.items for row in item.rows}
    assert verdicts["figure-3", "d = 5: bits used, % of delivered"] == "agrees"
    assert verdicts["figure-3", "d = 11: bits used, % of delivered"] == "differs"
    assert verdicts["table-9", "d = 5, planner: bits used"] == "agrees"
    assert verdicts["table-9", "d = 11, planner: coset mass"] == "differs"
    assert verdicts["table-9", "d = 5, none: coset mass"] == verdicts["table-7", "sft, none: calls"] == "unjudged"
    assert verdicts["table-7", "grpo: runs locked in, of 27"] == "differs"
    assert verdicts["table-8", "some configuration reaches the frontier"] == "differs"
    # It uses every bit of the high-degree banks, so all four predictions fail. In the paper P2 held.
    predictions = [(row.ours, row.verdict) for row in result.items[-1].rows if "holds" in row.what]
    assert predictions == [("no", "agrees"), ("no", "differs"), ("no", "agrees"), ("no", "agrees")]
    assert result.wrong == 0 and result.to_html().count("<svg") == 8


@pytest.mark.parametrize("shorter", [{"quick": True}, {"steps": 5999}, {"batch": 8}, {"secrets": 4}])
def test_a_shortened_run_is_never_judged(perfect, shorter):
    result = cf.reproduce("appendix-t", "figure-3", neural=True, **shorter)
    assert result.unjudged == sum(len(item.rows) for item in result.items) == 13
    assert all("shortened" in chart.title for chart in result.items[0].charts)


def test_networks_are_not_trained_unasked(monkeypatch):
    monkeypatch.setattr(cf, "experiment", None)
    result = cf.reproduce("figures", time_limit=0)
    assert result.skipped == ("figure-3", "figure-10", "figure-11", "figure-12")


def test_real_training_stops_and_resumes(command, tmp_path, monkeypatch):
    arguments = "reproduce", "appendix-t", "--neural", "--quick", "--threads", 1, "--folder", tmp_path, "--json"
    sound, results = cf.experiment, []

    def out_of_time(name, **options):
        return sound(name, **options | {"time_limit": 0})

    def recorded(name, **options):
        results.append(sound(name, **options))
        return results[-1]

    monkeypatch.setattr(cf, "experiment", out_of_time)
    stopped = command(*arguments)
    assert (stopped.status, stopped.json["unfinished"]) == (3, ["appendix-t"])
    monkeypatch.setattr(cf, "experiment", recorded)
    finished = command(*arguments)
    assert (finished.status, finished.json["unjudged"], finished.json["agrees"]) == (0, 8, 0)
    # Cut to the same steps, the longer experiment finds the first one's models.
    assert [{trial.training.resumed_at for trial in result.trials} for result in results][1] == {2}
    assert len(list(tmp_path.glob("*.safetensors"))) == 12

"""Time limits by counted work, memory, threads, pickling and forks."""

import math
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

import callfront as cf
from callfront.decoders.degrees import UNKNOWN, degrees
from callfront.decoders.learner import Abandoned
from callfront.decoders.networks import transformer
from callfront.decoders.networks.muon import Muon
from callfront.decoders.recipe import LEARNERS
from callfront.search.driver import Driver

TINY = {"steps": 1, "width": 64, "batch": 2, "precision": "float32"}
BANK = cf.generate("spanning", target=6, nuisance=1, sources=8)


@pytest.fixture
def passes(monkeypatch):
    """Calling this starts a list of the tokens and operator threads of each pass, with Ctrl-C during one of them."""
    monkeypatch.setattr(transformer, "PASS_WORK", 0)
    monkeypatch.setattr(transformer, "_MIN_PASS_TOKENS", 16)
    run = transformer.Transformer.run

    def record(interrupt_at=None):
        seen = []

        def counted(self, nodes, *arguments):
            seen.append((len(nodes), torch.get_num_threads()))
            if len(seen) == interrupt_at:
                signal.raise_signal(signal.SIGINT)
            return run(self, nodes, *arguments)

        monkeypatch.setattr(transformer.Transformer, "run", counted)
        return seen

    return record


@pytest.mark.parametrize("learner", ["in-context", "in-weight"])
def test_training_stops_inside_a_step_and_loses_nothing(passes, learner, tmp_path):
    options, out = TINY | {"batch": 32, "steps": 2}, tmp_path / "model"
    seen = passes(interrupt_at=2)
    with pytest.raises(cf.Interrupted) as stopped:
        cf.train(BANK, learner, out=out, **options)
    result = stopped.value.result
    assert len(seen) <= 5 and max(seen)[0] < 50 and result.steps == 0 and result.loss > result.bayes_loss
    assert cf.train(BANK, learner, out=out, **options).loss == cf.train(BANK, learner, **options).loss


def test_an_abandoned_step_of_muon_changes_nothing():
    matrices, driver = [torch.ones(4, 4), torch.ones(512, 1024)], Driver(time_limit=0)
    for matrix in matrices:
        matrix.grad = torch.ones_like(matrix)
    muon = Muon(matrices, 0.01, torch.float32)
    with pytest.raises(Abandoned):
        muon.step(0.1, driver)
    assert all((matrix == 1).all() and not muon.state[matrix]["momentum"].any() for matrix in matrices)


@pytest.mark.parametrize("learner", LEARNERS)
def test_scoring_stops_inside_its_first_secret(passes, learner):
    trained = cf.train(BANK, learner, **TINY)
    seen = passes(interrupt_at=2)
    with pytest.raises(cf.Interrupted) as stopped:
        cf.ruler(BANK, trained, [0, 1], curricula=True, sweep=True, bayes_loss=True)
    result = stopped.value.result
    assert len(seen) == 2 and result.secrets == 0 and math.isnan(result.bits_used)
    assert result.interval == (-math.inf, result.bits_delivered) and result.to_json()["bits_used"] is None
    assert "not scored on any secret" in result.to_html() and math.isnan(cf.pool([result]).bits_used)


def test_the_target_phase_and_the_message_decoder_stop_between_steps(small, monkeypatch):
    trained, steps, step = cf.train(small, **TINY), [], torch.optim.Adam.step

    def interrupting(self):
        steps.append(step(self))
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(torch.optim.Adam, "step", interrupting)
    for job in (lambda: cf.ruler(small, trained, [0], runs=5), lambda: cf.experiment("messages", steps=10**6)):
        steps.clear()
        with pytest.raises(cf.Interrupted):
            job()
        assert len(steps) == 1


@pytest.mark.parametrize("count", [38, 120])  # Few relations among the rows, and many.
def test_a_long_search_for_a_degree_stops(count):
    rng, asked = np.random.default_rng(0), []
    bank = cf.Bank(rng.integers(2, size=(1, 20)), rng.integers(2, size=(count, 20)))
    assert degrees(bank, range(count), lambda: asked.append(1) or len(asked) == 3) == (UNKNOWN,) and len(asked) == 3


def test_a_model_that_does_not_fit_is_refused_before_it_is_built(small, monkeypatch):
    monkeypatch.setattr("callfront.core.memory.available", lambda: 10**9)
    with pytest.raises(cf.InputError, match="training this model needs about .* lower batch or width"):
        cf.train(small, width=2048, layers=1, batch=1)


def test_no_operator_uses_more_than_one_thread(passes, small):
    seen = passes()
    torch.set_num_threads(2)
    cf.ruler(small, cf.train(small, threads=2, **TINY | {"batch": 8}), threads=2)
    cf.experiment("in-context", only="*d5-b0", steps=1, batch=1, secrets=1, threads=2)
    assert {threads for _, threads in seen} == {1} and torch.get_num_threads() == 2


def test_results_and_environments_pickle(small):
    trained = cf.train(small, "in-weight", contexts=4, **TINY)
    score = cf.ruler(small, trained, [], runs=1)
    experiment = cf.experiment("in-context", only="*d5-b0", steps=1, batch=1, secrets=1)
    for result in (trained, score, cf.pool([score]), experiment):
        copy = pickle.loads(pickle.dumps(result))
        assert copy == result and copy.to_csv() == result.to_csv()
    assert cf.ruler(small, pickle.loads(pickle.dumps(trained)), [], runs=1) == score

    problems = cf.environment(small, [0], size=3, prompt="{facts}?")
    assert list(pickle.loads(pickle.dumps(problems))) == list(problems)
    reward = cf.environment(small, [0], prompt=lambda sources, labels: "?").reward
    assert pickle.loads(pickle.dumps(reward))([], ["0 1", "1 1"], answer=["0 1"] * 2) == [1, 0]


FORK = """
import multiprocessing, sys, torch, transformers, tokenizers
import callfront as cf
from callfront.decoders.networks import language

language.PASS_WORK, language.idle_cores = 0, lambda: 2
bank = cf.generate("independent", target=4, nuisance=1, sources=8)
model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=16, n_embd=128, n_layer=1, n_head=2))
letters = tokenizers.Tokenizer(tokenizers.models.BPE({"0": 0, "1": 1, " ": 2}, []))
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letters)

def job():
    trained = cf.train(bank, steps=1, batch=4, threads=2)
    text = cf.LanguageModel(model, tokenizer, prompt="{labels}")
    scores = [round(cf.ruler(bank, learner, [0, 1], threads=2).bits_used, 4) for learner in (trained, text)]
    messages = cf.experiment("messages", only="partition", steps=1, threads=2)
    return trained, scores, messages, cf.environment(bank, [0])[0]

torch.set_num_threads(2)
torch.ones(10**6).exp()  # Starts OpenMP's threads in the parent.
expected = job()
with multiprocessing.get_context("fork").Pool(1) as pool:
    found = pool.apply_async(job).get(120)
print(found == expected, cf.ruler(bank, found[0], [0]) == cf.ruler(bank, expected[0], [0]))
"""


@pytest.mark.linux
def test_every_verb_works_in_a_child_forked_after_pytorch_started_its_threads():
    finished = subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True)
    assert finished.stdout.split() == ["True", "True"], finished.stderr

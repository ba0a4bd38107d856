"""The fast path against PyTorch's own layers; then that each learner learns, and survives a kill."""

import itertools
import json
import math
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

import callfront as cf
from benchmarks.ruler_baseline import Padded, PaddedTraining, each_target, renamed
from callfront.decoders.binary import as_bits
from callfront.decoders.catalogue import EXPERIMENTS
from callfront.decoders.cosets import Cosets
from callfront.decoders.networks import post_training
from callfront.decoders.networks.hardware import thread_map
from callfront.decoders.networks.messages import channel, decode_messages
from callfront.decoders.networks.training import Training, summed_loss
from callfront.decoders.recipe import LEARNERS, Recipe
from callfront.decoders.training_tasks.batches import Sequences
from callfront.decoders.training_tasks.scratchpad import ANSWER, FREE, TARGET
from callfront.files.model import read_model
from callfront.search.driver import Driver

BANK = cf.generate("spanning", target=4, nuisance=1, sources=8)
TINY = {"width": 64, "batch": 32, "precision": "float32"}


def training(learner, precision=torch.float32, **options):
    return Training(BANK, Recipe.of(BANK, learner, **options), torch.device("cpu"), precision)


@pytest.mark.parametrize(
    ("learner", "width", "layers"),
    [("in-context", 128, 2), ("posterior", 192, 3), ("in-weight", 64, 1), ("scratchpad", 64, 2)],
)
@pytest.mark.parametrize(
    ("use_kernel", "precision", "error"),
    [(True, torch.float32, 1e-5), (False, torch.float32, 1e-5), (True, torch.bfloat16, 0.04)],
)
def test_outputs_and_gradients_are_those_of_the_padded_model(learner, width, layers, use_kernel, precision, error):
    run = training(learner, width=width, layers=layers, batch=3 if learner == "scratchpad" else 12)
    with torch.no_grad():
        for weight in run.model.parameters():  # So that no gain is 1 and no shift 0.
            weight += 0.05 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(1))
    plain, batch, run.model.use_kernel = Padded(run.model), run.batch(), use_kernel
    ours, theirs = run.model(batch.sequences, precision), plain(batch.sequences)
    assert (ours - theirs).norm() < error * theirs.norm()
    (summed_loss(ours, batch) + summed_loss(theirs, batch)).backward()
    gradients = renamed({name: weight.grad for name, weight in run.model.named_parameters()})
    for name, weight in plain.named_parameters():
        assert (gradients[name] - weight.grad).norm() < 3 * error * weight.grad.norm(), name


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_tensor_follows_the_model_to_another_device(learner):
    run = training(learner, width=64, batch=2)
    batch = run.batch()
    summed_loss(run.model.to("meta")(batch.sequences, torch.bfloat16), batch).backward()
    assert {weight.grad.device.type for weight in run.model.parameters()} == {"meta"}


@pytest.mark.parametrize(("learner", "batch"), [("in-context", 16), ("posterior", 192)])
def test_training_follows_the_plain_loop(learner, batch):
    """The larger batch has the rows for which products become convolutions, and its learner takes Muon's steps."""
    run = training(learner, width=64, batch=batch, steps=25)
    plain = PaddedTraining(run)
    assert [run.advance(Driver()) for _ in range(25)] == pytest.approx([plain.advance() for _ in range(25)], abs=1e-4)


@pytest.mark.parametrize("learner", LEARNERS)
def test_micro_batches_on_threads_take_the_steps_of_the_whole_batch(learner):
    run = Training(BANK, Recipe.of(BANK, learner, width=64, batch=8, steps=4), torch.device("cpu"), torch.float32, 3)
    run.model.tokens_per_pass, plain = 6, PaddedTraining(run)
    with thread_map(3) as mapper:
        losses = [run.advance(Driver(), mapper) for _ in range(4)]
    assert losses == pytest.approx([plain.advance() for _ in range(4)], abs=1e-4)


@pytest.mark.parametrize("learner", ["in-context", "posterior"])
def test_shared_prefixes_score_as_one_pass_for_each_target(learner):
    trained, cosets = cf.train(BANK, learner, steps=3, **TINY).learner, Cosets(BANK, (5, 0, 2))
    plain, labels = Padded(trained.model), cosets.labels(as_bits(np.arange(8), 3))
    expected = [each_target(plain, trained.task, cosets.sources, row) for row in labels]
    assert trained.log_probabilities(cosets, labels, Driver())[0] == pytest.approx(np.array(expected), abs=1e-5)
    trained.model.tokens_per_pass = 5  # Each secret then takes several passes, on a thread of its own.
    assert trained.log_probabilities(cosets, labels, Driver())[0] == pytest.approx(np.array(expected), abs=1e-5)


def test_the_in_context_sequence_is_the_papers():
    task = training("in-context").task
    batch = task.batch(np.random.default_rng(0), 60, exact=True)
    every = np.array(list(itertools.product((0, 1), repeat=5))) @ np.concatenate((BANK.sources, BANK.target)).T % 2
    wanted, sizes = iter(batch.probabilities[:, 1]), set()
    for tokens, length, asked in zip(
        *batch.sequences.features[:1], batch.sequences.lengths, batch.sequences.predicted, strict=True
    ):
        size = (length - 5) // 2
        rows = [*(tokens[1 : 2 * size : 2] - 4), 8, 9, 10, 11]
        assert (tokens[0], tokens[2 * size + 1], len(set(rows))) == (2, 3, size + 4)
        possible = every
        for row, place in zip(rows, asked.nonzero()[0], strict=True):
            assert next(wanted) == possible[:, row].mean()
            possible = possible[possible[:, row] == tokens[min(place + 1, length - 1)]]
        sizes.add(size)
    assert sizes == set(range(8))


def test_the_trace_has_the_papers_length_and_solves_for_the_determined_bits():
    task, rng = training("scratchpad").task, np.random.default_rng(0)
    for _ in range(40):
        sources, world = rng.permutation(8)[: rng.integers(8)].tolist(), rng.integers(2, size=5)
        target = (BANK.target @ world % 2).tolist()
        trace = task.trace(sources, (BANK.sources[sources] @ world % 2).tolist(), target)
        before = [trace[place - 1] for place, token in enumerate(trace) if token in (ANSWER, ANSWER + 1)]
        known = cf.ruler(BANK, "exact", sources).bit_use
        assert before == [bit if use else FREE for bit, use in zip(target, known, strict=True)]
        dependent = len(sources) - Cosets(BANK, sources).rank
        assert trace.index(TARGET) + 1 == 3 + 51 * len(sources) - 6 * dependent  # 207 for four independent rows.
    large = cf.generate("spanning", target=6, nuisance=2, sources=16)
    assert cf.train(large, "scratchpad", width=256, layers=3, steps=1, batch=1).parameters // 10**5 == 26


@pytest.mark.parametrize(("learner", "steps", "bits"), [("in-context", 400, 1.2), ("posterior", 250, 1.8)])
def test_prompt_learners_learn_to_use_their_labels(small, learner, steps, bits):
    result = cf.train(small, learner, steps=steps, learning_rate=0.005, **TINY)
    assert result.bayes_loss < result.loss < result.bayes_loss + 0.1
    score = cf.ruler(small, result.learner, ["a", "b+x", "x"], runs=2)
    assert score.bits_delivered == 2 and score.bits_used > bits
    assert score.runs.calls == 3 and score.runs.undiscovered == score.runs.wrecked == 0


def test_the_scratchpad_learns_and_is_scored_on_its_own_greedy_trace():
    bank = cf.Bank(["10", "01"], ["11", "10"])
    trained = cf.train(bank, "scratchpad", steps=250, width=64, batch=12, learning_rate=0.006).learner
    assert cf.ruler(bank, trained, [0, 1]).bits_used > 1.8
    rough = cf.train(bank, "scratchpad", steps=20, width=64, batch=4, learning_rate=0.006).learner
    for learner in (trained, rough):
        plain, task = Padded(learner.model), learner.task

        def written(tokens, ends, most, plain=plain, task=task):
            for spent in range(most + 1):
                last = np.arange(len(tokens))[None] == len(tokens) - 1
                (logits,) = plain(Sequences(task.features(np.array([tokens])), None, last))
                if spent == most or logits.argmax() in ends:
                    return tokens, logits[ANSWER : ANSWER + 2].log_softmax(0).tolist()
                tokens = [*tokens, int(logits.argmax())]

        trace, _ = written(task.prompt([0], [1]), [TARGET], 16)
        trace, first = written([*trace, TARGET, task.index_tag], [ANSWER, ANSWER + 1], 1)
        second = [written([*trace, ANSWER + bit, task.index_tag + 1], [ANSWER, ANSWER + 1], 2)[1] for bit in (0, 1)]
        logs, _ = learner.log_probabilities(Cosets(bank, [0]), np.array([[0], [1]]), Driver())
        assert logs[1] == pytest.approx([first[a & 1] + second[a & 1][a >> 1] for a in range(4)], abs=1e-3)


def test_the_in_weight_learner_acquires_labels_and_counts_its_calls(small):
    result = cf.train(small, "in-weight", steps=200, contexts=4, learning_rate=0.003, **TINY)
    assert result.bayes_loss < result.loss < result.bayes_loss + 0.1 < math.log(2)
    learner, rng = result.learner, np.random.default_rng(0)
    before = {name: weight.clone() for name, weight in learner.model.state_dict().items()}
    sft = learner.acquire((1, 2), np.array([1, 0]), rng, Driver())
    assert sft.calls == [1, 1] and min(sft.probabilities) >= 0.9
    for method in ("grpo", "grpo-kl"):
        score = cf.ruler(small, result, [2], acquisition=method, runs=2, secrets=1)
        assert all(run.calls % 8 == 0 and 0 < run.calls <= 200 for run in score.runs.each)
        assert all(0 < run.discovered_at <= run.target_rollouts <= 170 for run in score.runs.each if run.discovered_at)
    assert all(torch.equal(before[name], weight) for name, weight in learner.model.state_dict().items())

    # A model that is sure of zeros gets no reward, and so no gradient, where the truth is 1.
    learner.model.head.bias.data = torch.tensor([15.0, -15.0])
    runs = cf.ruler(small, result, [0], acquisition="grpo", runs=4, secrets=1).runs
    lost = [run for run in runs.each if run.locked_in]
    assert lost and all((run.calls, run.target_rollouts, run.discovered_at) == (200, 170, None) for run in lost)
    assert runs.wrecked == runs.locked_in == len(lost) and runs.locked_in_share == 1


@pytest.mark.parametrize(
    ("reveal", "information", "accuracy"), [(None, 4, 1), (0.5, 4, 0.53125), (0.55, 4.4, 0.578125), (0, 0, 0.0625)]
)
def test_the_message_decoder_reaches_table_1(reveal, information, accuracy):
    result = decode_messages(channel(reveal), 100, 3e-3, 0, Driver())
    assert (result.information, result.oracle_accuracy, result.accuracy) == (information, accuracy, accuracy)
    assert result.parameters == 58_816


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_stopped_run_resumes_to_the_same_weights(small, tmp_path, learner, monkeypatch):
    options, out = {"steps": 6, "seed": 4, "width": 64, "batch": 4}, tmp_path / "model.safetensors"
    state = torch.get_rng_state()
    whole = cf.train(small, learner, **options)
    assert torch.equal(state, torch.get_rng_state())
    advance = Training.advance

    def interrupting(self, *arguments):
        if self.step == 2:
            signal.raise_signal(signal.SIGINT)
        return advance(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(cf.Interrupted) as stopped:
        patch.setattr(Training, "advance", interrupting)
        cf.train(small, learner, out=out, **options)
    for unfinished in (out, stopped.value.result):
        with pytest.raises(cf.InputError, match="stopped at step 3 of 6"):
            cf.ruler(small, unfinished)
    resumed = cf.train(small, learner, out=out, **options)
    assert (
        resumed.resumed_at == 3 and resumed.loss == whole.loss != cf.train(small, learner, **options | {"seed": 5}).loss
    )
    assert cf.ruler(small, cf.load(out), [0]) == cf.ruler(small, whole, [0])


@pytest.mark.posix
def test_the_command_resumes_after_a_kill(command, small_file, tmp_path):
    out = tmp_path / "model"
    arguments = ["train", small_file, "--out", out, "--steps", "150", "--width", "64", "--batch", "4", "--threads", "1"]
    script = "import callfront.decoders.networks.training as t, callfront.cli.app as a; t.SAVE_SECONDS = 0; a.main()"
    with subprocess.Popen([sys.executable, "-c", script, *arguments]) as child:
        while child.poll() is None and not (out.exists() and read_model(out).step):
            time.sleep(0.01)
        child.kill()
    resumed = command(*arguments, "--json").json
    assert 0 < resumed["resumed_at"] < resumed["steps"] == 150 and resumed["learner"] == "in-context"
    assert resumed["loss"] == cf.train(cf.load(small_file), steps=150, width=64, batch=4).loss
    assert "in-context uses" in command("ruler", small_file, "--learner", out).out


def test_model_files_refuse_other_banks_and_are_never_lost(command, small, small_file, tmp_path):
    out, other = tmp_path / "model", tmp_path / "other.json"
    cf.train(small, steps=1, out=out, width=64, batch=2)
    cf.Bank(small.target, small.sources[::-1]).save(other)
    saved, options = out.read_bytes(), ["--steps", 1, "--width", 64, "--batch", 2]
    assert command("ruler", other, "--learner", out).refused(str(out), "another bank")
    assert command("train", other, "--out", out, *options).refused("another bank")
    assert command("train", small_file, "--out", out, *options, "--seed", 1).refused("seed 0, not 1")
    assert command("train", small_file, "--out", other).refused("would be lost")
    assert command("train", small_file, "--out", small_file).refused("would replace")
    assert command("ruler", small_file, "--learner", other).refused("not a model file")
    assert out.read_bytes() == saved and cf.ruler(cf.Bank(small.target, small.sources), out).bits_delivered

    snapshot = read_model(out)
    recipe = snapshot.recipe.to_json()
    about = {"format": "callfront-model", "version": 1, "bank": small.to_json(), "recipe": recipe, "step": 1}
    for changes, arrays, words in [
        ({"version": 2}, {}, "upgrade"),
        ({"recipe": recipe | {"width": 1024, "layers": 7}}, {}, "missing or damaged"),
        ({"recipe": {}}, {}, "keys"),
        ({"bank": 3}, {}, "damaged"),
        ({}, {"model.head.bias": np.full(2, np.nan, np.float32)}, "damaged"),
        ({}, {"model.head.bias": np.zeros(2, np.int8)}, "damaged"),
    ]:
        save_file(snapshot.arrays | arrays, out, {"callfront": json.dumps(about | changes)})
        assert command("ruler", small_file, "--learner", out).refused(words)
    out.write_bytes(saved[:-9])
    assert command("ruler", small_file, "--learner", out).refused("damaged")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"learner": "exact"}, "in-context, posterior"),
        ({"steps": 0}, "steps is 0"),
        ({"width": 100}, "multiple of 64"),
        ({"layers": 10**6}, "at most 32"),
        ({"width": 2048, "layers": 32}, "lower width"),
        ({"learner": "scratchpad", "batch": 8192, "width": 512}, "lower batch"),
        ({"changes": 2}, "takes no changes"),
        ({"learning_rate": math.nan}, "positive number"),
        ({"learning_rate": 1e30, "batch": 2}, "lower learning_rate"),
        ({"device": "abacus"}, "give cpu"),
        ({"precision": "int4"}, "float32 or bfloat16"),
        ({"bank": cf.Bank(["10", "10"], ["01"]), "learner": "scratchpad"}, "dependent"),
        ({"bank": cf.Bank(np.eye(70, dtype=int), [])}, "at most 62"),
    ],
)
def test_bad_training_options(small, options, words):
    with pytest.raises(cf.InputError, match=words):
        cf.train(**{"bank": small} | options)


def test_every_configuration_of_the_appendices_runs(monkeypatch):
    # The bank and the network are each job's own; the long loops of scoring, tested above, are cut short.
    monkeypatch.setattr(post_training, "SFT_STEPS", 2)
    monkeypatch.setattr(post_training, "GRPO_GROUPS", 2)
    monkeypatch.setattr(post_training, "PATIENCE", 0)
    monkeypatch.setattr("callfront.decoders.ruler.CURRICULA", ("planner",))
    distinct = {job.group: (name, job.name) for name, jobs in EXPERIMENTS.items() for job in jobs}
    for name, job in distinct.values():
        (trial,) = cf.experiment(name, only=job, steps=1, batch=1, secrets=1).trials
        assert trial.training.loss > trial.training.bayes_loss
        assert trial.score.bits_used <= trial.score.bits_delivered > 0
    sizes = {name: len(EXPERIMENTS[name]) for name in ("in-context", "capacity", "degrees", "degrees-long")}
    assert sizes == {"in-context": 15, "capacity": 14, "degrees": 12, "degrees-long": 6}


def test_an_experiment_stops_resumes_and_judges_its_predictions(command, tmp_path):
    arguments = ["experiment", "degrees", "--only", "*b0", "--steps", 2, "--batch", 2, "--folder", tmp_path / "runs"]
    assert command(*arguments, "--time-limit", 0).status == 3
    text = command(*arguments).out
    assert "2 of 2 jobs" in text and "decides use failed" in text and "bounds use held" in text
    assert [trial["training"]["resumed_at"] for trial in command(*arguments, "--json").json["trials"]] == [2, 2]
    assert "0.531250" in command("experiment", "messages", "--only", "*0.50", "--steps", 2).out
    assert command("experiment", "all").refused("in-context") and command(*arguments, "--only", "x").refused("no job")

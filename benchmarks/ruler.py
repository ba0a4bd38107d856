"""Training and scoring beside the same model in plain padded PyTorch.

python -m benchmarks.ruler [steps] [attention] [threads] [scoring] [language] [memory] [loss]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
import torch

import callfront as cf
from benchmarks.ruler_baseline import Padded, PaddedTraining, each_answer, each_target
from benchmarks.timing import duration, print_header, print_row, rounded, seconds
from callfront.decoders.binary import as_bits
from callfront.decoders.catalogue import SHAPES
from callfront.decoders.cosets import Cosets
from callfront.decoders.networks.hardware import precision_of
from callfront.decoders.networks.training import Training, summed_loss
from callfront.decoders.prompts import Prompt
from callfront.decoders.recipe import Recipe
from callfront.decoders.training_tasks.batches import held_out
from callfront.search.driver import Driver

CPU = torch.device("cpu")
DRIVER = Driver(threads=1)
NATIVE = precision_of(None, CPU) == torch.bfloat16


def bank_of(d):
    k, h, sources = SHAPES[d]
    return cf.generate("independent", target=k, nuisance=h, sources=sources)


def training(d, learner, precision, **options):
    return Training(bank_of(d), Recipe.of(bank_of(d), learner, **options), CPU, precision)


def advance(run):
    return run.advance(DRIVER) if isinstance(run, Training) else run.advance()


def step_time(run, warm, budget=1.0):
    for _ in range(warm):
        advance(run)
    return seconds(lambda: advance(run), budget)


def steps():
    print_header("Learner", "d", "Plain", "float32", "Ratio", "bfloat16", "Ratio", "Plain under autocast", "Ratio")
    jobs = [("in-context", 5), ("in-context", 8), ("in-context", 11), ("posterior", 11), ("in-weight", 8)]
    for learner, d in [*jobs, ("scratchpad", 5)]:
        single = training(d, learner, torch.float32)
        plain, ours = step_time(PaddedTraining(single), 1, 1.5), step_time(single, 2)
        cells = [duration(plain), duration(ours), rounded(plain / ours)]
        if NATIVE:
            half = training(d, learner, torch.bfloat16)
            mixed, ours = step_time(PaddedTraining(half, autocast=True), 1), step_time(half, 10)
            cells += [duration(ours), rounded(plain / ours), duration(mixed), rounded(mixed / ours)]
        print_row(learner, d, *cells)


def attention():
    """Processor time with PyTorch's attention over that with the kernel: medians of five, taken in turns."""
    print_header("Learner", "d", "A training step", "Scoring")
    for learner, d, secrets in (
        ("in-context", 8, 16),
        ("posterior", 11, 16),
        ("in-weight", 8, 1),
        ("scratchpad", 5, 2),
    ):
        bank, run = bank_of(d), training(d, learner, torch.float32)
        trained, times = cf.train(bank, learner, steps=1, batch=2, threads=1).learner, []
        for use_kernel in (False, True) * 6:
            run.model.use_kernel = trained.model.use_kernel = use_kernel
            run.step, start = 0, time.process_time()
            advance(run)
            middle = time.process_time()
            cf.ruler(bank, trained, range(d - 1), secrets=secrets, threads=1)
            times.append((middle - start, time.process_time() - middle))
        print_row(learner, d, *map(rounded, np.median(times[2::2], axis=0) / np.median(times[3::2], axis=0)))


def threads():
    """Wall time on one thread and on the default number: medians of five, in turns. Try it beside another job."""
    print_header("Job", "One thread", "Default", "Default over one")
    bank, trained = bank_of(8), cf.train(bank_of(11), steps=1, batch=8)
    jobs = {
        "train in-context": lambda n: cf.train(bank, steps=5, threads=n),
        "train in-weight": lambda n: cf.train(bank, "in-weight", steps=15, threads=n),
        "ruler": lambda n: cf.ruler(bank_of(11), trained, range(10), secrets=128, threads=n),
    }
    for name, job in jobs.items():
        times = []
        for count in (1, None) * 5:
            start = time.perf_counter()
            job(count)
            times.append(time.perf_counter() - start)
        one, default = np.median(times[::2]), np.median(times[1::2])
        print_row(name, duration(one), duration(default), rounded(default / one))


def scoring():
    print_header("d", "k", "Secrets", "One pass for each target", "callfront", "Ratio")
    for d in (5, 8, 11):
        bank = bank_of(d)
        learner, sources = cf.train(bank, steps=1, batch=8).learner, cf.plan(bank).sources
        cosets = Cosets(bank, sources)
        plain, labels = Padded(learner.model), cosets.labels(as_bits(np.arange(min(32, 2**cosets.rank)), cosets.rank))

        def theirs():
            return [each_target(plain, learner.task, sources, row) for row in labels]  # noqa: B023

        def ours():
            return cf.ruler(bank, learner, sources, secrets=32, threads=1)  # noqa: B023

        ours()
        slow, fast = seconds(theirs), seconds(ours)
        print_row(d, len(bank.target), len(labels), duration(slow), duration(fast), rounded(slow / fast))


def language():
    learner = cf.LanguageModel("HuggingFaceTB/SmolLM2-135M-Instruct", device="cpu")
    print_header("k", "Tokens", "One pass for each target", "callfront, one secret", "Ratio", "Each of all secrets")
    bank = bank_of(5)
    sources = cf.plan(bank).sources
    texts = learner.answers(Prompt(bank, None)(sources, (0,) * len(sources)), 4, DRIVER)[-1]
    each_answer(learner.model, texts[:1], 7)
    slow = seconds(lambda: each_answer(learner.model, texts, 7))
    one, every = (seconds(lambda: cf.ruler(bank, learner, sources, secrets=n, threads=1)) for n in (1, "all"))  # noqa: B023
    print_row(4, len(texts[0]), duration(slow), duration(one), rounded(slow / one), duration(every / 2 ** len(sources)))


def memory():
    with tempfile.TemporaryDirectory() as folder:
        bank_of(11).save(f"{folder}/bank.json")
        for arguments in ("train bank.json --out model --steps 300 --threads 1", "ruler bank.json --learner model"):
            start = time.perf_counter()
            command = [sys.executable, "-m", "callfront", *arguments.split()]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            print(f"{arguments}: {duration(time.perf_counter() - start)}, peak so far {peak:.0f} MB")


def final_loss(path, learner, **options):
    run = training(5, learner, torch.bfloat16 if path == "bfloat16" else torch.float32, batch=64, **options)
    if path == "nudged":  # By one rounding error, to show how far apart two plain runs end.
        for weight in run.model.parameters():
            weight.data = weight.data.nextafter(torch.tensor(1e9))
    if path in ("plain", "nudged"):
        run = PaddedTraining(run)
    while run.step < run.recipe.steps:
        advance(run)
    with torch.no_grad():
        return np.mean(
            [summed_loss(run.model(one.sequences), one) / one.total_weight for one in held_out(run.task, 256)]
        )


def loss():
    """Held-out loss after the same first weights and the same batches of 64, on the d = 5 bank."""
    paths = ("plain", "nudged", "float32", "bfloat16")[: 3 + NATIVE]
    print_header("Learner", "Steps", *paths)
    for learner, options in (("posterior", {"steps": 600, "changes": 3}), ("in-context", {"steps": 1200})):
        print_row(learner, options["steps"], *(f"{final_loss(path, learner, **options):.4f}" for path in paths))


def main():
    parts = {part.__name__: part for part in (memory, steps, attention, threads, scoring, language, loss)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for name in arguments.parts:
        parts[name]()
        print()


if __name__ == "__main__":
    main()

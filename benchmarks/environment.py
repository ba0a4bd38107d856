"""How fast fresh problems are made, and what training on a fixed bank or on fresh ones does to the test split.

python -m benchmarks.environment [speed] [training] [--steps 1200] [--items 20000] [--seed 0]

`speed` takes half a minute, and `training` about five minutes on one core; `--steps 100 --items 1000` is quick.
Both kinds of training have the same network, steps and number of items, and learn from each item's answer.
"""

import argparse
import time
from functools import partial
from types import SimpleNamespace

import numpy as np

import callfront as cf
from benchmarks.timing import print_header, print_row
from callfront.decoders.binary import as_bits
from callfront.decoders.learner import joint
from callfront.decoders.training_tasks.batches import Batch, Sequences, two_symbols
from callfront.search.driver import Driver

SHAPES = ((3, 1, 8), (6, 2, 16))
TEST_PROBLEMS = 500
LABEL, VALUE, QUESTION = 0, 2, 4  # The kinds of token. A label or a value adds its bit.


def shaped(target, nuisance, sources):
    return cf.generate("independent", target=target, nuisance=nuisance, sources=sources)


def speed():
    bank = shaped(8, 3, 32)
    print_header("Items of (8, 3, 32)", "Items", "Processor seconds")
    for size, options in [
        (10_000, {}),
        (10_000, {"split": "test", "calls": 6}),
        (1000, {"interactive": True}),
        (1000, {"degree": 2}),
        (1000, {"degree": 5}),
    ]:
        list(cf.environment(bank, fresh=True, size=50, seed=1, **options))  # Loads the kernels.
        started = time.process_time()
        cf.environment(bank, fresh=True, size=size, **options).rows()
        print_row(str(options or "defaults"), f"{size:,}", f"{time.process_time() - started:.2f}")


def tokens_of(bank, sources, labels, target):
    """[token, feature]: a row's coefficients and the token's kind. Each target row is asked, and then told."""
    rows = np.concatenate((bank.sources[list(sources)], bank.target.repeat(2, axis=0)))
    kinds = [*(LABEL + label for label in labels), *(kind for bit in target for kind in (QUESTION, VALUE + bit))]
    return np.column_stack((rows, kinds))[:-1]


def sequences_of(texts):
    lengths = np.array([len(text) for text in texts])
    features = np.zeros((len(texts), lengths.max(), texts[0].shape[1]), np.int64)
    features[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(texts)
    return Sequences(features.transpose(2, 0, 1), lengths, features[..., -1] == QUESTION)


class Items:
    """An environment's items as a training task. The network reads the rows themselves, as a prompt shows them."""

    outputs = 2

    def __init__(self, problems):
        bits, width = problems.bank.target.shape
        self.vocabulary_sizes, self.max_length = (2,) * width + (QUESTION + 1,), width + 2 * bits
        self.texts, targets = [], []
        for one in map(problems.problem, range(len(problems))):
            self.texts.append(tokens_of(one.bank, one.setting.sources, one.labels(one.setting.sources), one.target))
            targets.append(one.target)
        self.targets = np.array(targets)

    def batch(self, rng, size):
        chosen = rng.integers(len(self.texts), size=size)
        return Batch(sequences_of([self.texts[index] for index in chosen]), two_symbols(self.targets[chosen].ravel()))


def trained(problems, steps, seed):
    """A learner for the ruler: the transformer and optimiser of `train`'s posterior learner, on these problems."""
    import torch

    from callfront.decoders.networks.training import Training

    torch.set_num_threads(1)
    task = Items(problems)
    settings = {"width": 128, "layers": 2, "muon": True, "learning_rate": 8e-3, "batch": 128}
    recipe = SimpleNamespace(task=lambda _: task, steps=steps, seed=seed, **settings)
    run = Training(problems.bank, recipe, torch.device("cpu"), torch.float32)
    run.run(Driver(threads=1, silent=True), lambda: None)

    @torch.no_grad()
    def transformer(bank, sources, labels):
        bits = len(bank.target)
        prefixes = as_bits(np.arange(1 << bits - 1), bits)
        logits = run.model(sequences_of([tokens_of(bank, sources, labels, prefix) for prefix in prefixes])).numpy()
        return np.exp(joint((logits[:, 1] - logits[:, 0]).reshape(1, -1, bits)))[0]

    return transformer


def training(shapes, steps, items, seed):
    def used(score):
        interval = "" if score.interval is None else " ({:.2f} to {:.2f})".format(*score.interval)
        return f"{score.bits_used:.2f}{interval} of {score.bits_delivered:.2f}"

    print_header("Shape", "Trained on", "Bits used on its training problems", "On the test split", "Processor seconds")
    for shape in shapes:
        fresh = partial(cf.environment, shaped(*shape), fresh=True, seed=seed)
        test, train = fresh(split="test", size=TEST_PROBLEMS), fresh(size=items)
        fixed = cf.environment(train.problem(0).bank, size=items, seed=seed)  # So it too is in the training split.
        for name, problems in ((f"one bank, {fixed.distinct_prompts} prompts", fixed), ("fresh banks", train)):
            started = time.process_time()
            learner = trained(problems, steps, seed)
            if problems.fresh:
                own = cf.ruler(fresh(size=min(items, TEST_PROBLEMS)), learner)
            else:
                own = cf.ruler(fixed, partial(learner, fixed.bank))
            print_row(
                str(shape), name, used(own), used(cf.ruler(test, learner)), f"{time.process_time() - started:.0f}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["speed", "training"])
    parser.add_argument("--shape", type=int, nargs=3, action="append", metavar=("K", "H", "J"))
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--items", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if "speed" in arguments.parts:
        speed()
    if "training" in arguments.parts:
        training(list(map(tuple, arguments.shape or SHAPES)), arguments.steps, arguments.items, arguments.seed)

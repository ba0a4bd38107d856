"""Sample small language models on generated puzzles, and write the evaluation log that `callfront cascade` reads.

    python examples/measure_models.py log 360 > models.csv         # needs torch and transformers
    python examples/measure_models.py feature PROBLEM FEATURE      # a source: prints the reply
    python examples/measure_models.py produce PROBLEM MODEL        # prints one fresh answer
    python examples/measure_models.py check PROBLEM < ANSWER       # a verifier: exits 0 or 1
    python examples/measure_models.py serve 240 POLICY             # runs a saved cascade on unseen problems

A problem's name is KIND-SEED. Its checker is exact: the first number or word of the answer must satisfy the puzzle.

A cost is processor seconds on one thread, without loading the model; time on the clock would count other work too. The
samples of one model on one problem are one batch, and each is charged an equal share of the batch's time.
"""

import csv
import functools
import itertools
import random
import re
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

MODELS = {
    "t5-small": "google/flan-t5-small",
    "t5-base": "google/flan-t5-base",
    "smol-135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "smol-360m": "HuggingFaceTB/SmolLM2-360M-Instruct",
}
SAMPLES, TEMPERATURE, NEW_TOKENS = 6, 0.7, 4
UNSEEN = 1_000_000  # Seeds from here on are in no log.
PEOPLE = ("Anna", "Ben", "Carl", "Emma", "Jack", "Lucy", "Mary", "Paul", "Sam", "Tom")
THINGS = ("ball", "bike", "book", "cat", "dog", "drum", "hat", "kite", "map", "pen")


class Puzzle(NamedTuple):
    question: str
    accepts: Callable[[str], bool]


def add(rng, large):
    a, b = (rng.randint(10, 99) if large else rng.randint(1, 9) for _ in range(2))
    return Puzzle(f"What is {a} + {b}?", str(a + b).__eq__)


def multiply(rng, large):
    a, b = rng.randint(11, 30) if large else rng.randint(2, 9), rng.randint(2, 9)
    return Puzzle(f"What is {a} * {b}?", str(a * b).__eq__)


def largest(rng, large):
    numbers = rng.sample(range(1, 100), 4 if large else 2)
    return Puzzle(f"Which is largest: {', '.join(map(str, numbers))}?", str(max(numbers)).__eq__)


def between(rng, large):
    low = rng.randint(100, 900) if large else rng.randint(1, 40)
    high = low + rng.randint(3, 9)
    return Puzzle(f"Name a number between {low} and {high}.", {str(n) for n in range(low + 1, high)}.__contains__)


def recall(rng, large):
    facts = list(zip(rng.sample(PEOPLE, 4), rng.sample(THINGS, 4), strict=True))[: 4 if large else 2]
    story, (person, thing) = " ".join(f"{who} has a {what}." for who, what in facts), rng.choice(facts)
    return Puzzle(f"{story} Who has a {thing}?", person.lower().__eq__)


def compare(rng, large):
    people = rng.sample(PEOPLE, 3 if large else 2)
    story = " ".join(f"{a} is older than {b}." for a, b in itertools.pairwise(people))
    word, person = rng.choice((("oldest", people[0]), ("youngest", people[-1])))
    return Puzzle(f"{story} Who is the {word}?", person.lower().__eq__)


KINDS = {kind.__name__: kind for kind in (add, multiply, largest, between, recall, compare)}


def features(name):
    """What a look at the question shows, without any model."""
    kind, seed = name.split("-")
    return {"kind": kind, "size": "large" if int(seed) % 2 else "small", "length": len(puzzle(name).question)}


def puzzle(name):
    kind, seed = name.split("-")
    return KINDS[kind](random.Random(name), large=int(seed) % 2)


def passes(name, answer):
    token = re.search(r"[0-9]+(?:[.,][0-9]+)?|[a-z]+", answer.lower())
    return token is not None and puzzle(name).accepts(token[0])


@functools.cache
def loaded(model):
    import torch
    import transformers as hf

    torch.set_num_threads(1)
    kind = hf.AutoModelForSeq2SeqLM if "t5" in model else hf.AutoModelForCausalLM
    return hf.AutoTokenizer.from_pretrained(MODELS[model]), kind.from_pretrained(MODELS[model], dtype=torch.bfloat16)


def sampled(name, model, samples):
    """Fresh answers, and the processor seconds that they took together."""
    tokenizer, network = loaded(model)
    started, question = time.process_time(), puzzle(name).question
    prompt = tokenizer(question if "t5" in model else f"Q: {question}\nA: The answer is", return_tensors="pt")
    tokens = network.generate(
        **prompt, do_sample=True, temperature=TEMPERATURE, max_new_tokens=NEW_TOKENS, num_return_sequences=samples
    )
    new = tokens if "t5" in model else tokens[:, prompt.input_ids.shape[1] :]
    return tokenizer.batch_decode(new, skip_special_tokens=True), time.process_time() - started


def write_log(problems):
    import torch

    torch.manual_seed(0)
    names = [f"{kind}-{seed}" for seed in range(problems // len(KINDS)) for kind in KINDS]
    for model in MODELS:
        sampled(names[0], model, SAMPLES)  # The first batch also pays for reading the weights.
    log = csv.writer(sys.stdout, lineterminator="\n")
    log.writerow(["case", "response", "outcome", "cost", *(f"source:{feature}" for feature in features(names[0]))])
    for name, model in itertools.product(names, MODELS):
        answers, seconds = sampled(name, model, SAMPLES)
        for answer in answers:
            log.writerow([name, model, int(passes(name, answer)), f"{seconds / SAMPLES:.4f}", *features(name).values()])


def serve(problems, path):
    """Draws come one at a time here, so each costs more than its share of a batch in the log."""
    import torch

    import callfront as cf

    torch.manual_seed(1)
    policy, solved, spent = cf.load(path), 0, []
    names = [f"{kind}-{UNSEEN + seed}" for seed in range(problems // len(KINDS)) for kind in KINDS]
    for model in MODELS:
        sampled(names[0], model, 1)

    def produce(name, model):
        (answer,), seconds = sampled(name, model, 1)
        spent.append(seconds)
        return answer

    for seed, name in enumerate(names):
        check = functools.partial(passes, name)
        solved += check(policy.run(features(name), check, produce=functools.partial(produce, name), seed=seed).artefact)
    print(f"Solved {solved} of {len(names)} with {len(spent)} draws, in {sum(spent) / len(names):.3f} s for each.")


def main(action, *names):
    if action == "feature":
        print(features(names[0])[names[1]])
    elif action == "produce":
        print(sampled(*names, 1)[0][0].strip())
    elif action == "check":
        sys.exit(0 if passes(names[0], sys.stdin.read()) else 1)
    elif action == "serve":
        serve(int(names[0]), names[1])
    else:
        write_log(int(names[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Samplers and policies run literally, draw by draw, on tiny tables. Nothing here is shared with the product."""

import math
import random
from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import combinations, product


def random_law(seed, length, tokens="abc", rows=7):
    """A dict from sequences to chances. Small weights make many ties."""
    draw = random.Random(seed)
    chosen = draw.sample(list(product(tokens, repeat=length)), rows)
    weights = [draw.choice((1, 1, 2, 3)) for _ in chosen]
    return {row: Fraction(weight, sum(weights)) for row, weight in zip(chosen, weights, strict=True)}


def extends(row, state):
    return all(token in (None, own) for token, own in zip(state, row, strict=True))


def perfect(law):
    @cache
    def denoiser(state, index):
        masses = defaultdict(Fraction)
        for row, chance in law.items():
            if extends(row, state):
                masses[row[index]] += chance
        return {token: mass / sum(masses.values()) for token, mass in masses.items()}

    return denoiser


def tempered(head, temperature):
    top = max(head.values())
    weights = {t: p ** int(1 / temperature) if temperature else Fraction(p == top) for t, p in head.items()}
    return {token: weight / sum(weights.values()) for token, weight in weights.items()}


def simulate(law, pick, rounds=None, temperature=1, block=None, denoiser=None):
    """The chance of each row, and the expected rounds. `rounds` is for each block, and None runs until done.

    `pick(step, rounds, size, heads, draws, drawn)` yields the positions to keep, with their chance.
    """
    length, denoiser = len(next(iter(law))), denoiser or perfect(law)
    states, expected = {(None,) * length: Fraction(1)}, 0
    for start in range(0, length, block or length):
        positions = range(start, min(length, start + (block or length)))
        for step in range(1, (rounds or length) + 1):
            later = defaultdict(Fraction)
            for state, mass in states.items():
                if not (masked := [i for i in positions if state[i] is None]):
                    later[state] += mass
                    continue
                expected += mass
                heads = {i: denoiser(state, i) for i in masked}
                draws = {i: tempered(heads[i], temperature) for i in masked}
                for tokens in product(*draws.values()):
                    drawn = dict(zip(masked, tokens, strict=True))
                    chance = mass * math.prod(draws[i][drawn[i]] for i in masked)
                    picks = [(masked, 1)] if step == rounds else pick(step, rounds, len(positions), heads, draws, drawn)
                    for kept, share in picks:
                        later[tuple(drawn[i] if i in kept else old for i, old in enumerate(state))] += chance * share
            states = {state: mass for state, mass in later.items() if mass and any(extends(row, state) for row in law)}
    return states, expected


def figures(law, chances):
    """The total variation, the KL and the chance of a valid row."""
    kl = sum(p * math.log(p / chances[row]) for row, p in law.items()) if len(chances) == len(law) else math.inf
    return 1 - sum(min(p, chances.get(row, 0)) for row, p in law.items()), kl, sum(chances.values())


def highest(scores, tokens):
    subsets = list(combinations(scores, max(0, min(tokens, len(scores)))))
    best = [s for s in subsets if all(scores[i] >= scores[j] for i in s for j in scores if j not in s)]
    return [(subset, Fraction(1, len(best))) for subset in best]


def entropy(head):
    return round(-sum(p * math.log(p) for p in head.values() if p), 12)


def rule(name, temperature):
    """A published sampler's `pick`."""

    def pick(step, rounds, size, heads, draws, drawn):
        seen = draws if temperature and name.startswith(("dream", "maskgit")) else heads
        confidence, masked = {i: seen[i][drawn[i]] for i in seen}, len(heads)
        certainty = {i: -entropy(head) for i, head in seen.items()}
        if name == "fast-dllm:0.6":
            return highest(confidence, max(1, sum(5 * p >= 3 for p in confidence.values())))
        if name == "eb:0.7":
            entropies = sorted(-value for value in certainty.values())
            return highest(certainty, max(n for n in range(1, masked + 1) if sum(entropies[: n - 1]) <= 0.7))
        eps = Fraction(name != "mdlm", 1000)
        rate = 1 - (1 - step * (1 - eps) / rounds) / (1 - (step - 1) * (1 - eps) / rounds)
        if name in ("mdlm", "dream-origin"):
            subsets = (s for n in range(masked + 1) for s in combinations(heads, n))
            return [(s, rate ** len(s) * (1 - rate) ** (masked - len(s))) for s in subsets]
        equal, tops = size // rounds + (step <= size % rounds), {i: sorted([0, *h.values()]) for i, h in seen.items()}
        cosine = masked - max(1, min(masked - 1, int(size * math.cos(math.pi * step / 2 / rounds) + 1e-9)))
        scores, tokens = {
            "llada": (confidence, equal),
            "llada-random": (dict.fromkeys(heads, 0), equal),
            "left-to-right": ({i: -i for i in heads}, equal),
            "dream-entropy": (certainty, int(masked * rate)),
            "dream-topk-margin": ({i: top[-1] - top[-2] for i, top in tops.items()}, int(masked * rate)),
            "dream-maskgit-plus": (confidence, int(masked * rate)),
            "maskgit": (confidence, cosine),
        }[name]
        return highest(scores, tokens)

    return pick


def every_policy(law, rounds):
    """The chance of each row under every deterministic adaptive policy, one policy at a time."""
    denoiser = perfect(law)

    def laws(state, left):
        masked = [i for i, token in enumerate(state) if token is None]
        if not masked:
            return [{state: Fraction(1)}]
        found = []
        for group in [masked] if left == 1 else (s for n in range(len(masked)) for s in combinations(masked, n + 1)):
            after = {tuple(r[i] if i in group else t for i, t in enumerate(state)) for r in law if extends(r, state)}
            reach = [math.prod(denoiser(state, i)[child[i]] for i in group) for child in after]
            for parts in product(*(laws(child, left - 1) for child in after)):
                found.append({row: p * q for p, part in zip(reach, parts, strict=True) for row, q in part.items()})
        return found

    return laws((None,) * len(next(iter(law))), rounds)


def every_order_kl(law, rounds):
    denoiser, length = perfect(law), len(next(iter(law)))
    for when in product(range(rounds), repeat=length):
        states = {
            (r, i): tuple(t if when[j] < when[i] else None for j, t in enumerate(r)) for r in law for i in range(length)
        }
        yield figures(law, {r: math.prod(denoiser(states[r, i], i)[r[i]] for i in range(length)) for r in law})[1]

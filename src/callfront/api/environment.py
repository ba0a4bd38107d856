"""The verb `environment`."""

from collections.abc import Iterable

from callfront.banks.bank import Bank
from callfront.core.numbers import count
from callfront.decoders.binary import require_binary
from callfront.decoders.curricula import Curricula
from callfront.decoders.environment import Environment
from callfront.decoders.prompts import Prompt, Wording
from callfront.search.driver import Driver


def environment(
    bank: Bank,
    sources: Iterable[int | str] | None = None,
    *,
    curriculum: str | None = None,
    calls: int | None = None,
    size: int = 500,
    seed: int = 0,
    prompt: Wording | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Environment:
    """Seeded prompts with an exact reward, for TRL or reasoning-gym. Sources and `prompt` are as in `ruler`.

    No policy earns more than `optimum`, 2^(ρ(S) − k), in expectation (*Verification with Transfer*, Theorem 9).
    `time_limit` bounds the planner's search for the sources; `optimum` is exact for those that it found by then.

    >>> problems = environment(Bank(["100", "010"], ["101", "001"]), [0, 1], size=8)
    >>> problems.optimum, problems.score_answer(problems[0]["answer"], problems[0])
    (Fraction(1, 2), 1.0)
    """
    require_binary("environment", bank)
    size, seed, template = count("size", size, 1), count("seed", seed), Prompt(bank, prompt)
    with Driver(time_limit, threads) as driver:
        _, chosen = Curricula(bank, seed, driver).choose(sources, curriculum, calls)
        return driver.deliver(Environment(bank, chosen, template, size, seed, driver.stopped))

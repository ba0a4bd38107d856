"""The verb `environment`."""

from collections.abc import Iterable

from callfront.banks.bank import Bank
from callfront.core.numbers import count
from callfront.decoders.binary import require_binary
from callfront.decoders.curricula import Curricula
from callfront.decoders.environment import Environment
from callfront.decoders.problems import FixedProblems, FreshProblems, refuse_without_fresh, rules_of
from callfront.decoders.prompts import Prompt, Wording
from callfront.search.driver import Driver


def environment(
    bank: Bank,
    sources: Iterable[int | str] | None = None,
    *,
    curriculum: str | None = None,
    calls: int | None = None,
    fresh: bool = False,
    split: str | None = None,
    degree: int | None = None,
    interactive: bool = False,
    verifications: int | None = None,
    size: int = 500,
    seed: int = 0,
    prompt: Wording | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Environment:
    """Seeded prompts with an exact reward, for TRL or reasoning-gym. Sources and `prompt` are as in `ruler`.

    With `fresh`, each problem has its own random bank of this one's shape, from the `split` "train" (the default) or
    "test", and `degree` sets its largest XOR degree. With `interactive`, the model makes its own `calls` and
    `verifications`. No policy earns more than `optimum` in expectation (*Verification with Transfer*, Theorem 9).

    A fresh problem is planned when it is read. With a `time_limit` they are planned at once, and those finished
    by then are kept. On a fixed bank it bounds the search for the sources, and `optimum` is exact for those found.

    >>> problems = environment(Bank(["100", "010"], ["101", "001"]), [0, 1], size=8)
    >>> problems.optimum, problems.distinct_prompts, problems.score_answer(problems[0]["answer"], problems[0])
    (Fraction(1, 2), 4, 1.0)
    """
    require_binary("environment", bank)
    size, seed = count("size", size, 1), count("seed", seed)
    Prompt(bank, prompt, fresh, interactive)  # A faulty template is refused before any search.
    rules = rules_of(bank, sources, curriculum, calls, verifications, interactive)
    with Driver(time_limit, threads) as driver:
        if fresh:
            problems = FreshProblems.checked(bank, rules, "train" if split is None else split, degree, driver)
            result = Environment(problems, rules, prompt, size, seed)
            if time_limit is not None or driver.stopped:
                result.plan_now(driver)
        else:
            refuse_without_fresh(split=split, degree=degree)
            fixed = FixedProblems(bank, rules.setting(Curricula(bank, seed, driver)))
            # A model that chooses its own calls could beat a plan that was cut short, so that is no optimum.
            result = Environment(fixed, rules, prompt, 0 if interactive and driver.stopped else size, seed)
        result.stopped = driver.stopped
        return driver.deliver(result)

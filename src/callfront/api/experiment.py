"""The verb `experiment`."""

from callfront.core.arguments import choice, path_of
from callfront.core.documents import PathLike
from callfront.core.errors import InputError, quoted
from callfront.core.numbers import count
from callfront.decoders.catalogue import EXPERIMENTS
from callfront.decoders.experiments import Experiment, Settings, job_names, run_experiment
from callfront.files.model import read_model
from callfront.search.driver import AnyExecutor, Driver


def experiment(
    name: str,
    *,
    folder: PathLike | None = None,
    only: str = "*",
    steps: int | None = None,
    batch: int | None = None,
    secrets: int | None = None,
    dry_run: bool = False,
    device: str | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    executor: AnyExecutor = None,
) -> Experiment:
    """Train and score one of the neural experiments of *Verification with Transfer*, or the posterior learner's.

    Models go in `folder`, so a second call resumes the first and trains nothing twice. `only` is a shell
    pattern for the jobs to run, and `dry_run` only lists them. `steps`, `batch` and `secrets` shorten every job.
    `executor` trains the models side by side, each on one thread; its workers must see `folder` at the same path.

    >>> experiment("posterior", only="*d8*", dry_run=True).jobs
    ('posterior-independent-d8-b0', 'posterior-independent-d8-b1', 'posterior-independent-d8-b2')
    """
    name = choice("the experiment", name, EXPERIMENTS)
    if not isinstance(only, str):
        raise InputError(f"only is {quoted(only)}; give a pattern such as '*d8*'")
    names, given = job_names(name, only), {"steps": steps, "batch": batch}
    settings = Settings(
        folder=None if folder is None else path_of("folder", folder).resolve(),
        read=read_model,
        overrides={key: count(key, value, 1) for key, value in given.items() if value is not None},
        secrets=None if secrets is None else count("secrets", secrets, 1),
        device=device,
    )
    with Driver(time_limit, threads) as driver:
        if dry_run:
            return Experiment(name=name, jobs=names)
        driver.spread(executor, None, "experiment", name)
        return driver.deliver(run_experiment(name, names, settings, driver))

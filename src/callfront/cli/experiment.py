"""`callfront experiment`."""

from pathlib import Path
from typing import Annotated

import typer

import callfront as cf
from callfront.cli.decoding import Batch, Device, Folder, Secrets, Steps
from callfront.cli.searching import Clustered
from callfront.cli.shared import Output, answer


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="One of the experiments above.")],
    folder: Folder = Path("models"),
    only: Annotated[str, typer.Option(metavar="PATTERN", help="Run only the jobs that match, such as '*d8*'.")] = "*",
    steps: Steps = None,
    batch: Batch = None,
    secrets: Secrets = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the jobs.")] = False,
    device: Device = None,
    *,
    search: Clustered,
    output: Output,
) -> None:
    """Train and score a neural experiment.

    The same command resumes it. The experiments, and what each rebuilds:

    \b
    messages      Table 1                  in-weight   Table 7
    in-context    Figure 3, Tables 9, 11   diversity   Figure 10
    seeds         more training seeds      scratchpad  the executors and their control
    capacity      Table 8, Figure 12       posterior   the posterior learner
    degrees       predictions P1 and P2    changes     its changes, one at a time
    degrees-long  predictions L1 and L2    recorded    the runs that the docs report
    fresh         the posterior learner on three banks that played no part in its design
    """

    answer(
        lambda: cf.experiment(
            name,
            folder=folder,
            only=only,
            steps=steps,
            batch=batch,
            secrets=secrets,
            dry_run=dry_run,
            device=device,
            **search.keywords(),
        ),
        output,
    )

"""`callfront source-first`."""

import callfront as cf
from callfront.cli import tasks
from callfront.cli.shared import Output, PolicyOut, answer


def command(
    file: tasks.TaskFile,
    policy: tasks.PolicyFile,
    out: PolicyOut = None,
    *,
    reading: tasks.Reading,
    output: Output,
) -> None:
    """Move a policy's calls before its verifications, losing no success."""

    problem, loaded = reading.load(file, "Task", "Bank"), tasks.load_policy(policy)
    answer(
        lambda: cf.source_first(problem, loaded),
        output,
        names=getattr(problem, "worlds", None),
        out=out,
    )

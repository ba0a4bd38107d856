"""`callfront source-first`."""

import callfront as cf
from callfront.cli import tasks
from callfront.cli.shared import AsJson, Field, PolicyOut, answer


def command(
    file: tasks.TaskFile,
    policy: tasks.PolicyFile,
    kind: tasks.Kinds = None,
    field: Field = None,
    out: PolicyOut = None,
    as_json: AsJson = False,
) -> None:
    """Move a policy's calls before its verifications, losing no success."""
    from callfront.report.audit import describe_reordered

    problem, loaded = tasks.load_problem(file, kind, field=field), cf.load(policy)
    answer(
        lambda: cf.source_first(problem, loaded),
        lambda result: describe_reordered(result, getattr(problem, "worlds", None)),
        as_json,
        inputs=[file, policy],
        out=out,
    )

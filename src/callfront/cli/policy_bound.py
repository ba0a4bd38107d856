"""`callfront policy-bound`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli.oracles import OracleFile, Pairs, Rounds, read_oracle
from callfront.cli.shared import AsJson, Certificate, Threads, TimeLimit, answer


def command(
    file: OracleFile,
    rounds: Rounds = None,
    pairs: Pairs = None,
    kl_budget: Annotated[
        str | None, typer.Option(metavar="NATS", help="Certify that KL(teacher, oracle) is at most this.")
    ] = None,
    head_error_budget: Annotated[
        str | None, typer.Option(metavar="P", help="Certify that every head is within this of tau.")
    ] = None,
    mean_head_error_budget: Annotated[
        str | None, typer.Option(metavar="NATS", help="Certify that no mean head error is above this.")
    ] = None,
    certificate: Certificate = None,
    time_limit: TimeLimit = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Bracket the best that any unmasking policy can do.

    It covers adaptive, randomised policies that choose positions before their values are drawn.
    """
    from callfront.report.schedules import describe_bound

    oracle = read_oracle(file, pairs)
    answer(
        lambda: cf.policy_bound(
            oracle,
            rounds,
            kl_budget=kl_budget,
            head_error_budget=head_error_budget,
            mean_head_error_budget=mean_head_error_budget,
            time_limit=time_limit,
            threads=threads,
            certificate=certificate is not None,
        ),
        describe_bound,
        as_json,
        inputs=[file],
        certificate=certificate,
    )

"""`callfront policy-bound`."""

from typing import Annotated

import typer

import callfront as cf
from callfront.cli.oracles import OracleFile, Pairs, Rounds, read_oracle
from callfront.cli.searching import Search
from callfront.cli.shared import Certificate, Output, answer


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
    *,
    search: Search,
    output: Output,
) -> None:
    """Bound the best that any unmasking policy can do, from both sides.

    It covers adaptive, randomised policies that choose positions before their values are drawn.
    """

    oracle = read_oracle(file, pairs)
    answer(
        lambda: cf.policy_bound(
            oracle,
            rounds,
            kl_budget=kl_budget,
            head_error_budget=head_error_budget,
            mean_head_error_budget=mean_head_error_budget,
            certificate=certificate is not None,
            **search.keywords(),
        ),
        output,
        certificate=certificate,
    )

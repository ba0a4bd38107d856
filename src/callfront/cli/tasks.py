"""How commands read a task, a bank or a plan, and the options for that."""

import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.main import get_current_context  # type: ignore[attr-defined]

import callfront as cf
from callfront.cli.lists import entries
from callfront.cli.shared import Field
from callfront.core.errors import InputError, place, quoted
from callfront.core.wrong_type import require_kind

TaskFile = Annotated[Path, typer.Argument(metavar="FILE", help="A task, or a small bank; - is standard input.")]
PolicyFile = Annotated[Path, typer.Argument(metavar="POLICY", help="A policy, as saved with --out.")]
Kinds = Annotated[
    list[str] | None,
    typer.Option(metavar="SOURCE=KIND", help="Read a task's source as categorical or numeric. May be repeated."),
]
NoRepeat = Annotated[bool, typer.Option("--no-repeat", help="Call each noisy source at most once.")]
FalseAccept = Annotated[str | None, typer.Option(metavar="P", help="The chance that a wrong response is accepted.")]
FalseReject = Annotated[str | None, typer.Option(metavar="P", help="The chance that a right response is rejected.")]
Order = Annotated[str, typer.Option("--order", metavar="ORDER", help="interleaved or source-first.")]
ThresholdCount = Annotated[
    int | None,
    typer.Option(metavar="N", help="Most thresholds for each numeric source. [default: as many as are quick]"),
]
Memory = Annotated[str | None, typer.Option(metavar="GB", help="Most memory for the search. [default: 2]")]
CostPairs = Annotated[
    list[str] | None,
    typer.Option(
        "--costs",
        metavar="NAME=COST,...",
        help="The cost of a source, of any other call (1), of a response, or of a verification (0). May be repeated.",
    ),
]
Reference = Annotated[
    str | None, typer.Option(metavar="W,W,...", help="Weights of the reference prior, one for each world.")
]


def _column(says: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="COLUMN", help=says)


def _columns(says: str) -> Any:
    return typer.Option(metavar="COLUMNS", help=says)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a verb's problem."""

    answer: Annotated[str | None, _column("A table's column of right answers.")] = None
    accept: Annotated[list[str] | None, _columns("Its pass/fail columns: names or patterns, as in a,b,'run_*'.")] = None
    sources: Annotated[list[str] | None, _columns("Its sources; '*' is every column without another role.")] = None
    world: Annotated[str | None, _column("The rows' names; in a log, the case.", "--world", "--case")] = None
    response: Annotated[str | None, _column("In a log, the model or solver that each row tried.")] = None
    outcome: Annotated[str | None, _column("In a log, whether the row passed. Repeated rows are counted.")] = None
    passes: Annotated[list[str] | None, _columns("Counts of passes.")] = None
    trials: Annotated[list[str] | None, _columns("Counts of trials, or one number for all.")] = None
    cost: Annotated[list[str] | None, _columns("The cost of one draw of a response.")] = None
    weight: Annotated[str | None, _column("The worlds' weights.")] = None
    group: Annotated[str | None, _column("Worlds of one group are held out together.")] = None
    passing: Annotated[
        str | None, typer.Option(metavar="RULE", help="The outcomes that pass: words, or a bound such as '>=0.5'.")
    ] = None
    missing: Annotated[
        str | None, typer.Option(metavar="fail|drop", help="Count a missing outcome as failed, or drop its world.")
    ] = None
    least_trials: Annotated[
        int | None,
        typer.Option(metavar="N", help="Leave out worlds with fewer trials of a response than this, and than usual."),
    ] = None
    sources_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A second table, of sources, joined by world.")
    ] = None
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None
    sources_sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The second table's sheet.")] = None
    kind: Kinds = None
    letter_case: Annotated[
        str | None, typer.Option(metavar="merge|keep", help="Whether labels such as Red and red are one value or two.")
    ] = None
    no_repeat: NoRepeat = False
    false_accept: FalseAccept = None
    false_reject: FalseReject = None
    field: Field = None

    def load(self, file: Path, *kinds: str, tasks: bool = True) -> Any:
        """The problem in `file`, which is one of these `kinds`. `tasks` says whether a table of numbers is a task."""
        from callfront.files.load import read_file
        from callfront.files.roles import MissingRoles

        options = asdict(self)
        options["kinds"], options["repeat"] = kinds_of(options.pop("kind")), False if options.pop("no_repeat") else None
        try:
            return require_kind(file, read_file(file, options, tasks), *kinds)
        except MissingRoles as error:
            if not error.roles:
                raise
            raise InputError(f"{error.fault}; give them roles, as in: {_command_with(error.roles)}") from None


def load_bank(path: Path, field: int | None = None) -> Any:
    """The file's bank. A bank that `learn` fitted is taken as the truth, as `learned.bank` is in Python."""
    from callfront.banks.learning.learned import Learned

    loaded = require_kind(path, cf.load(path, field=field), "Bank", "Learned")
    with place(path):
        return loaded.fitted() if isinstance(loaded, Learned) else loaded


def load_policy(file: Path) -> Any:
    return require_kind(file, cf.load(file), "Policy")


def _command_with(roles: dict[str, list[str]]) -> str:
    """The running command with these options added, as a shell takes it."""
    added = []
    for role, names in roles.items():
        for value in names if any("," in name for name in names) else [",".join(names)]:
            added += [f"--{role}", value]
    typed = get_current_context().obj
    end = typed.index("--") if "--" in typed else len(typed)
    return shlex.join(["callfront", *typed[:end], *added, *typed[end:]])


def kinds_of(pairs: list[str] | None) -> dict[str, str] | None:
    named = _pairs("--kind", pairs or [], "a source and its kind, such as age=numeric")
    return {name.removeprefix("source:"): kind for name, kind in named.items()} or None


def costs_of(given: list[str] | None) -> dict[str, str] | None:
    # A lone pair stays whole, so that a source's name may hold a comma.
    pairs = [pair for text in given or [] for pair in (text.split(",") if text.count("=") > 1 else [text])]
    return _pairs("--costs", pairs, "a name and its cost, such as verification=5") or None


def weights_of(text: str | None) -> list[str] | None:
    return None if text is None else entries(text)


def _pairs(option: str, pairs: list[str], form: str) -> dict[str, str]:
    named = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.rpartition("="))
        if not equals or name in named:
            raise InputError(f"{option} is {quoted(pair)}; write {form}, once for each")
        named[name] = value
    return named

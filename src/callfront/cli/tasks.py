"""The options of the verbs on tasks and banks, and the functions that read their files and parse their lists."""

import re
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.main import get_current_context  # type: ignore[attr-defined]

import callfront as cf
from callfront.cli.shared import Field
from callfront.core.errors import InputError, place, quoted
from callfront.core.wrong_type import require_kind

_COLUMNS = "Columns of a table"

TaskFile = Annotated[Path, typer.Argument(metavar="FILE", help="A task or a bank; - is standard input.")]
TaskFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE", help="A task or a bank, or several models' logs or their folder; - is standard input."
    ),
]
PolicyFile = Annotated[Path, typer.Argument(metavar="POLICY", help="A policy, as saved with --out.")]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind",
        "--kinds",
        metavar="SOURCE=KIND",
        help="Read a task's source as categorical or numeric. May be repeated.",
        rich_help_panel="Input",
    ),
]
Repeat = Annotated[
    bool | None,
    typer.Option(
        "--repeat/--no-repeat",
        help="Whether a noisy source may be called more than once. [default: as the file says, else yes]",
        show_default=False,
        rich_help_panel="Noise",
    ),
]
FalseAccept = Annotated[
    str | None, typer.Option(metavar="P", help="The chance that a wrong response is accepted.", rich_help_panel="Noise")
]
FalseReject = Annotated[
    str | None, typer.Option(metavar="P", help="The chance that a right response is rejected.", rich_help_panel="Noise")
]
Order = Annotated[
    str,
    typer.Option(
        "--order", metavar="ORDER", help="interleaved, or source-first to make every call before any verification."
    ),
]
ThresholdCount = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Ask only about this many thresholds of each numeric source. [default: all]",
        rich_help_panel="Search",
    ),
]
Memory = Annotated[
    str | None, typer.Option(metavar="GB", help="Limit on the search's memory. [default: 2]", rich_help_panel="Search")
]
CostPairs = Annotated[
    list[str] | None,
    typer.Option(
        "--costs",
        metavar="NAME=COST,...",
        help="NAME is a source (paid once on a branch), A+B (a cost that sources share), a response, call (any other "
        "source), verification, or wrong[:ANSWER[:TRUTH]]. By default each test costs 1. May be repeated.",
    ),
]
Reference = Annotated[
    str | None, typer.Option(metavar="W,W,...", help="Weights of the reference prior, one for each world.")
]


def _column(meaning: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="COLUMN", help=meaning, rich_help_panel=_COLUMNS)


def _columns(meaning: str) -> Any:
    return typer.Option(metavar="COLUMNS", help=meaning, rich_help_panel=_COLUMNS)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a verb's problem."""

    answer: Annotated[str | None, _column("The right answer of each row.")] = None
    accept: Annotated[list[str] | None, _columns("The pass/fail columns: names or patterns, as in a,b,'run_*'.")] = None
    sources: Annotated[list[str] | None, _columns("The sources; '*' is every column without another role.")] = None
    world: Annotated[
        str | None, _column("The names of the worlds: a table's rows, or a log's cases.", "--world", "--case")
    ] = None
    response: Annotated[str | None, _column("In a log, the model or solver that each row tried.")] = None
    outcome: Annotated[str | None, _column("In a log, whether the row passed. Repeated rows are counted.")] = None
    passes: Annotated[list[str] | None, _columns("Counts of passes.")] = None
    trials: Annotated[list[str] | None, _columns("Counts of trials, or one number for all.")] = None
    cost: Annotated[list[str] | None, _columns("The cost of one draw of a response.")] = None
    checker: Annotated[list[str] | None, _columns("For cascade: a checker's verdict or score of each draw.")] = None
    weight: Annotated[str | None, _column("The worlds' weights.")] = None
    group: Annotated[str | None, _column("Worlds of one group are held out together.")] = None
    passing: Annotated[
        str | None,
        typer.Option(
            metavar="RULE", help="The outcomes that pass: words, or a bound such as '>=0.5'.", rich_help_panel="Input"
        ),
    ] = None
    cutoff: Annotated[
        str | None,
        typer.Option(
            metavar="SECONDS",
            help="Read the table as run times under this cutoff; none drops a scenario's own.",
            rich_help_panel="Input",
        ),
    ] = None
    missing: Annotated[
        str | None,
        typer.Option(
            metavar="fail|drop", help="Count a missing outcome as failed, or drop its world.", rich_help_panel="Input"
        ),
    ] = None
    least_trials: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Leave out a world if a response has fewer trials there than N, and fewer than it usually has.",
            rich_help_panel="Input",
        ),
    ] = None
    sources_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A second table, of sources, joined by world.", rich_help_panel="Input"),
    ] = None
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The workbook's sheet.", rich_help_panel="Input")
    ] = None
    sources_sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The second table's sheet.", rich_help_panel="Input")
    ] = None
    kinds: Kinds = None
    letter_case: Annotated[
        str | None,
        typer.Option(
            metavar="merge|keep",
            help="Whether labels such as Red and red are one value or two.",
            rich_help_panel="Input",
        ),
    ] = None
    noise: Annotated[
        str | None,
        typer.Option(metavar="P", help="The chance that a bank's source replies wrongly.", rich_help_panel="Noise"),
    ] = None
    repeat: Repeat = None
    false_accept: FalseAccept = None
    false_reject: FalseReject = None
    field: Field = None

    def load(self, file: Path | list[Path], *kinds: str, tasks: bool = True) -> Any:
        """The problem in `file`, which is one of these `kinds`. `tasks` says whether a table of numbers is a task."""
        from callfront.files.load import read_file
        from callfront.files.roles import MissingRoles

        options = asdict(self) | {"kinds": kinds_of(self.kinds)}
        try:
            return require_kind(file[0] if isinstance(file, list) else file, read_file(file, options, tasks), *kinds)
        except MissingRoles as error:
            if not error.roles:
                raise
            raise InputError(f"{error.fault}; give them roles, as in: {_command_with(error.roles)}") from None


@dataclass(frozen=True, kw_only=True)
class Overfitting:
    """The options of `plan` and `price` that measure and limit overfitting."""

    folds: Annotated[
        str,
        typer.Option(
            metavar="K",
            help="Add held-out figures from K-fold cross-validation; 0 for none. "
            "auto is 5 folds for 30 rows or more, if the search is quick.",
        ),
    ] = "auto"
    least_leaf: Annotated[
        int | None, typer.Option(metavar="N", help="Fewest rows that a leaf of the tree may hold.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {"folds": number_or_word(self.folds), "least_leaf": self.least_leaf}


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


def entries(text: str) -> list[str]:
    """A list as people type it: 2,4,6 or "2 4 6" or [2, 4, 6]."""
    return re.split(r"\s*[,;]\s*|\s+", text.strip("[]() "))


def whole_numbers(option: str, text: str) -> list[int]:
    if not all(re.fullmatch(r"[0-9]{1,9}", entry) for entry in entries(text)):
        raise InputError(f"{option} is {quoted(text)}; give whole numbers, 0 or more, such as 2,4,6")
    return [int(entry) for entry in entries(text)]


def number_or_word(text: str) -> int | str:
    """The value of an option that takes a count or a word, such as `all`."""
    return int(text) if re.fullmatch(r"\s*[+-]?[0-9]{1,18}\s*", text) else text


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

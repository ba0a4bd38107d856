"""Build Typer's commands from the table of verbs, and lay out their help.

A command is a function whose parameters are annotated for Typer, with three conventions:

- A parameter whose type is a dataclass stands for an option for each of its fields. That is how verbs share options.
- `readable=False` declares a file that the verb writes. Before the verb starts, such a file is checked to be writable,
  and to be none of the command's other paths.
- `rich_help_panel` is the heading under which `--help` lists an option. The default is "Output" for a file to write,
  the name of the class that declares it for a shared option, and otherwise "Question".
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import is_dataclass
from functools import wraps
from importlib import import_module
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand, TyperGroup
from typer.models import OptionInfo, ParameterInfo

from callfront.cli.shared import guard_outputs
from callfront.verbs import GROUPS, VERBS, Verb

_LAST_HEADINGS = ("Search", "Output", "Help")


def build(names: Iterable[str]) -> typer.Typer:
    """The `callfront` command with only these verbs, since building the others would take time."""
    app = typer.Typer(
        cls=_GroupedVerbs,
        rich_markup_mode=None,  # Importing Rich would more than double the time of `--help`.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        subcommand_metavar="VERB [ARGUMENTS]...",
        epilog="`callfront VERB --help` lists a verb's options, and ends with an example.",
    )
    app.callback()(_root)
    for name in names:
        app.command(name, cls=_GroupedOptions)(flattened(command_of(VERBS[name])))
    return app


def command_of(verb: Verb) -> Callable[..., None]:
    module, _, name = (verb.command or f"{verb.python_name}:command").partition(":")
    command: Callable[..., None] = getattr(import_module(f"callfront.cli.{module}"), name)
    return command


def declaration(parameter: Parameter) -> ParameterInfo | None:
    """The `typer.Option` or `typer.Argument` in a parameter's annotation."""
    return next((info for info in get_args(parameter.annotation) if isinstance(info, ParameterInfo)), None)


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer needs it: one parameter for each option, with its heading."""
    parameters: list[Parameter] = []
    shared: dict[str, tuple[Any, list[str]]] = {}
    for name, parameter in signature(command).parameters.items():
        group: Any = parameter.annotation
        if isinstance(group, type) and is_dataclass(group):
            members = signature(group).parameters
            shared[name] = group, list(members)
            heading = group.__mro__[-2].__name__  # Its topmost base class, below `object`.
            parameters += (_with_heading(member, heading) for member in members.values())
        else:
            parameters.append(_with_heading(parameter, "Question"))
    written = [one.name for one in parameters if (info := declaration(one)) and not info.readable]

    @wraps(command)
    def run(**given: Any) -> None:
        values = dict(given)
        gathered = {name: group(**{key: given.pop(key) for key in keys}) for name, (group, keys) in shared.items()}
        outputs = [values.pop(name) for name in written]
        others = (one for value in values.values() for one in (value if isinstance(value, list) else [value]))
        guard_outputs(outputs, (one for one in others if isinstance(one, Path)))
        command(**given, **gathered)

    flat = Signature([one.replace(kind=Parameter.KEYWORD_ONLY) for one in parameters])
    run.__signature__ = flat  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run


def _with_heading(parameter: Parameter, default: str) -> Parameter:
    info = copy(declaration(parameter))  # Several verbs may share the original.
    if not isinstance(info, OptionInfo) or info.rich_help_panel:
        return parameter
    info.rich_help_panel = default if info.readable else "Output"
    return parameter.replace(annotation=Annotated[get_args(parameter.annotation)[0], info])


class _GroupedOptions(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            heading = getattr(parameter, "rich_help_panel", None) or "Help"
            if row := parameter.get_help_record(ctx):
                if parameter.param_type_name == "argument":
                    heading, row = "Arguments", (row[0].partition(" <")[0], row[1])  # Without its Python type.
                sections.setdefault(heading, []).append(row)
        for heading in [*(heading for heading in sections if heading not in _LAST_HEADINGS), *_LAST_HEADINGS]:
            if heading in sections:
                with formatter.section(heading):
                    formatter.write_dl(sections[heading])

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Example"):
            for line in VERBS[str(self.name)].example.splitlines():
                formatter.write(f"  callfront {line}\n")  # Not wrapped, so that it can be pasted.


class _GroupedVerbs(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, VERBS))
        for heading, verbs in GROUPS.items():
            summaries = {verb.name: str(command_of(verb).__doc__).partition("\n")[0] for verb in verbs}
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"callfront {version('callfront')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Which source calls to make before asking a verifier, how few can suffice, and the proof."""

"""Write docs/reference.md from the signatures of the commands and functions: `make reference`."""

import inspect
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, get_args, get_origin

import typer

import callfront as cf
from callfront.cli.app import VERBS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
OPENING = """# Reference

Each verb as a command and as a function, with its options and the fields of its result. The [guides](index.md) explain
them, and `help(cf.plan)` has a function's formula, source and cost. `make reference` writes this page from the code.
"""
GROUPS = {"Reading": "reading", "Folding": "held-out", "Search": "search", "Output": "output"}
GROUPS |= {"Clustered": "cluster", "Spread": "checkpoint"}
# Results that no annotation gives, since their solvers are imported late.
DEFERRED_RESULTS = {
    "plan": "banks.planning.BankPlan banks.learning.planning.LearnedPlan "
    "tables.results.TaskPlan tables.noisy.planning.NoisyPlan",
    "run": "policies.runner.Run policies.policy.Route",
    "profile": "banks.profile.Profile",
    "spectra": "codes.spectra.counting.Spectra",
    "schedule": "schedules.results.BestSchedules schedules.results.ScoredSchedule schedules.results.SamplerReport",
}


def row(parameter):
    """An option's or argument's line in a table; None for what the user never types."""
    if get_origin(parameter.annotation) is not Annotated:
        return None
    kind, info = get_args(parameter.annotation)
    flag = parameter.name.replace("_", "-")
    if isinstance(info, typer.models.ArgumentInfo):
        typed = info.metavar
    else:
        names = [name for name in (info.default, *(info.param_decls or ())) if isinstance(name, str)]
        names = names or [f"--no-{flag}" if parameter.default is True else f"--{flag}"]
        typed = ", ".join(names) + ("" if kind is bool else f" {info.metavar}")
    says = (info.help or "").replace("*", "\\*")
    if parameter.default is True:
        says = f"Do not {says[0].lower()}{says[1:]}"
    elif parameter.default is not parameter.empty and parameter.default is not None and kind is not bool:
        says += f" [default: {parameter.default}]"
    return "| `{}` | {} |".format(typed.replace("|", "` or `"), says.strip())


def table(parameters):
    return "\n".join(["| Argument or option | Meaning |", "|---|---|", *filter(None, map(row, parameters))])


def call(name):
    own = inspect.signature(getattr(cf, name)).parameters.values()
    bare = inspect.Signature([one.replace(annotation=one.empty) for one in own])
    return f"`cf.{name}{bare}`"


def result_fields(name):
    deferred = [resolve_name(f"callfront.{path}") for path in DEFERRED_RESULTS.get(name, "").split()]
    for result in filter(is_dataclass, deferred or [inspect.signature(getattr(cf, name)).return_annotation]):
        names = ", ".join(f"`{item.name}`" for item in fields(result) if not item.name.startswith("_"))
        yield f"`{result.__name__}` has {names}."


def description(command):
    """The paragraphs of a command's help; one that is laid out by hand stays so."""
    for paragraph in inspect.getdoc(command).split("\n\n"):
        yield f"```text{paragraph[1:]}\n```" if paragraph.startswith("\b") else paragraph


def verb_section(verb, shared):
    name = verb.replace("-", "_")
    command = import_module(f"callfront.cli.{name}").command
    parameters = inspect.signature(command).parameters.values()
    groups = [group for one in parameters if is_dataclass(one.annotation) for group in one.annotation.__mro__[-2::-1]]
    shared.update(dict.fromkeys(groups))
    parts = [f"## {verb}", *description(command), table(parameters)]
    if groups:
        links = ", ".join(f"[{GROUPS[group.__name__]}](#{GROUPS[group.__name__]}-options)" for group in groups)
        parts.append(f"Also the options for {links}.")
    return [*parts, *([call(name)] if name in cf.__all__ else []), *result_fields(name)]


def text():
    shared = {}
    parts = [OPENING.rstrip(), *(part for verb in VERBS for part in verb_section(verb, shared))]
    for group in shared:
        own = [one for one in inspect.signature(group).parameters.values() if one.name in group.__annotations__]
        parts += [f"## {GROUPS[group.__name__].capitalize()} options", table(own)]
    others = [name for name in cf.__all__ if name.replace("_", "-") not in VERBS]
    summaries = {name: re.split(r"(?<=\.)\s", inspect.getdoc(getattr(cf, name)))[0] for name in others}
    lines = [
        f"- {f'`cf.{name}`' if name in ('InputError', 'Interrupted') else call(name)}: {' '.join(summary.split())}"
        for name, summary in summaries.items()
    ]
    return "\n\n".join([*parts, "## Problems and other names", "\n".join(lines)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")

"""Write docs/reference.md and src/callfront/__init__.pyi from the verbs and their signatures: `make reference`."""

import ast
import inspect
import re
import sys
from collections import Counter
from dataclasses import fields, is_dataclass
from fractions import Fraction
from pathlib import Path
from typing import Annotated, get_args, get_origin

import typer

import callfront as cf
from callfront.api.generate import FAMILIES
from callfront.cli.commands import command_of, declaration
from callfront.policies.policy import Policy
from callfront.verbs import PUBLIC_NAMES, VERBS

ROOT = Path(__file__).resolve().parents[1]
PAGE, STUB = ROOT / "docs/reference.md", ROOT / "src/callfront/__init__.pyi"
OPENING = """# Reference

Each verb as a command and as a function, with its options and the fields of its result. The [guides](index.md) explain
them, and `help(cf.plan)` has a function's formula, source and cost. `make reference` writes this page from the code.

An option and its keyword have the same name, values and default, except where a verb says otherwise, and here:

- Where the command reads a file, the function takes the result of `cf.load`, or the text of a prompt.
- Where the command takes a list such as `2,4,6`, or pairs such as `a=1,b=2`, the function takes a list or a dict.
"""
# The dataclasses of options that get a section of their own: its name, and what Python has if not the same keywords.
SHARED = {
    "Reading": ("reading", "In Python these are keywords of `cf.load`."),
    "Overfitting": ("held-out", None),
    "Search": ("search", None),
    "Clustered": ("cluster", None),
    "Spread": ("checkpoint", None),
    "Output": (
        "output",
        "In Python these are the result's methods: `to_json()`, `to_html(path)`, `save_plot(path, figure=...)` and "
        "`to_csv(path, table=...)`.",
    ),
}
# Each deliberate difference between a command and its function. A key lists the names that a sentence explains, after
# the verbs that it is about. Without verbs, it is about every verb in which those names differ.
DIFFERENCES = {
    "certificate": "`--certificate FILE` is `certificate=True`, which fills the result's `certificate`.",
    "cluster executor": "`--cluster` is `executor`, which also takes a Dask client or a `concurrent.futures` executor.",
    "cascade portfolio plan price source-first learn: out": "`--out` is the result's `save(path)`.",
    "plan price: folds": '`folds` defaults to none; `folds="auto"` is the command\'s default.',
    "portfolio: cutoff": "`--cutoff` is a keyword of `cf.load`, and of this function for a task already read.",
    "run: features solved": "`--features` and `--solved` are for a portfolio, which has `policy.solve(run, features)`.",
    "run: score": "In place of `--score`, `verify` returns the score.",
    "run: call verify": "`call`, `verify` and `produce` are functions, and the first two are required.",
    "run: feature": "`--feature` is a dict, given in place of the function `call`.",
    "run: route": "`--route` is `policy.route(features)`, or `policy.routing(features)` for the notes too.",
    "run: out timeout": "There is no `out` or `timeout`: the result holds the `artefact`, and no program is started.",
    "profile: field": "`--field` is a keyword of `cf.load`.",
    "learn: labels": "`targets` and `labels` are arrays, or `targets` alone is the file's path.",
    "schedule policy-bound schedule-table check: pairs": "`--pairs` is an argument of `cf.Oracle`.",
    "schedule: tokens order rate groups": "`--tokens`, `--order`, `--rate` and `--groups` are fields of `cf.Sampler`.",
    "schedule: field": "`--field` is an argument of `cf.Teacher.code`.",
    "schedule: denoiser": "`denoiser` is a function, so the command has none.",
    "train: out": "`out` is optional, since the result holds the trained `learner`.",
    "environment: form out": "There is no `form` or `out`: the result holds the items, and `row(item)` is TRL's form.",
    "generate: out hx hz json": "There is no `out`, `hx`, `hz` or `json`: the problem is returned.",
    "experiment: folder": "`folder` defaults to none, so no model is saved and a second call starts afresh.",
}


def flags(parameter):
    """How an option is typed. Typer puts the first of an annotation's flags in the place of its default."""
    info, flag = declaration(parameter), parameter.name.replace("_", "-")
    names = [name for name in (info.default, *(info.param_decls or ())) if isinstance(name, str)]
    return names or [f"--no-{flag}" if parameter.default is True else f"--{flag}"]


def keyword(parameter):
    """The keyword that an option's flags suggest, preferring the parameter's own name if that is among them."""
    names = [flag.partition("/")[0].removeprefix("--no-").lstrip("-").replace("-", "_") for flag in flags(parameter)]
    return parameter.name if parameter.name in names else names[0]


def functions(verb):
    return [Policy.run, Policy.routing] if verb.function is None else [getattr(cf, verb.python_name)]


def as_typed(value):
    """A default in a form in which 0.5 equals "0.5", (3, 4) equals "3,4", and a path equals its text."""
    text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
    try:
        return Fraction(text)
    except ValueError:
        return text


def parameters_of(verb, leaving_out):
    """The command's parameters, with each dataclass replaced by its fields unless it is named in `leaving_out`."""
    parameters = []
    for one in inspect.signature(command_of(verb)).parameters.values():
        if not is_dataclass(one.annotation):
            parameters.append(one)
        elif one.annotation.__name__ not in leaving_out:
            parameters += inspect.signature(one.annotation).parameters.values()
    return parameters


def differing_names(verb):
    """The options and keywords that only the command or only the function has, or whose defaults differ."""
    parameters = parameters_of(verb, leaving_out=[name for name, (_, in_python) in SHARED.items() if in_python])
    options = {keyword(one): one.default for one in parameters if isinstance(declaration(one), typer.models.OptionInfo)}
    arguments = len(parameters) - len(options)  # They stand for the function's first parameters, whatever their names.
    own = list(inspect.signature(functions(verb)[0]).parameters.values())[arguments:]
    keywords = {one.name: one.default for one in own if one.kind is not one.VAR_KEYWORD}
    if verb.name == "generate":  # It passes its keywords on to the family, and takes None for the family's default.
        keywords = {name: None for family in FAMILIES.values() for name in inspect.signature(family).parameters}
        keywords["shuffle"] = False
    same = {name for name in options.keys() & keywords.keys() if as_typed(options[name]) == as_typed(keywords[name])}
    return (options.keys() | keywords.keys()) - same


def differences(verb):
    """The keys of DIFFERENCES that apply to a verb, each with the names that it explains."""
    differing = differing_names(verb)
    for key in DIFFERENCES:
        verbs, _, names = key.rpartition(":")
        if verb.name in (verbs.split() or VERBS) and differing.issuperset(names.split()):
            yield key, names.split()


def row(parameter):
    """An option's or argument's line in a table; None for what the user never types."""
    if get_origin(parameter.annotation) is not Annotated:
        return None
    kind, info = get_args(parameter.annotation)[0], declaration(parameter)
    if isinstance(info, typer.models.ArgumentInfo):
        typed = info.metavar
    else:
        typed = ", ".join(flags(parameter)) + ("" if kind in (bool, bool | None) else f" {info.metavar}")
    meaning = (info.help or "").replace("*", "\\*")
    if parameter.default is True:
        meaning = f"Do not {meaning[0].lower()}{meaning[1:]}"
    elif parameter.default is not parameter.empty and parameter.default is not None and kind is not bool:
        meaning += f" [default: {parameter.default}]"
    return "| `{}` | {} |".format(typed.replace("|", "` or `"), meaning.strip())


def rows(parameters):
    return list(filter(None, map(row, parameters)))


def table(lines):
    return "\n".join(["| Argument or option | Meaning |", "|---|---|", *lines])


def common_rows():
    """The lines of the options that mean the same in three verbs or more; for each flag, its commonest meaning."""
    counts = Counter(line for verb in VERBS.values() for line in rows(parameters_of(verb, SHARED)))
    by_flag = {}
    for line, count in counts.most_common():
        if count > 2 and line.startswith("| `--"):
            by_flag.setdefault(flag_in(line), line)
    return sorted(by_flag.values())


def flag_in(line):
    return re.search(r"--[\w-]+", line)[0]


def call(name, function):
    own = inspect.signature(function).parameters.values()
    bare = inspect.Signature([one.replace(annotation=one.empty) for one in own if one.name != "self"])
    return f"`{name}{bare}`"


def result_types(function):
    """The classes in a function's return annotation, which may name some that only type checkers import."""
    function = inspect.unwrap(function)
    names = dict(function.__globals__)
    for node in ast.parse(inspect.getsource(sys.modules[function.__module__])).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec("\n".join(map(ast.unparse, node.body)), names)
    returned = inspect.get_annotations(function, globals=names, eval_str=True)["return"]
    return get_args(returned) or [returned]


def result_fields(verb):
    results = [one for function in functions(verb) for one in result_types(function) if is_dataclass(one)]
    for result in results:
        names = ", ".join(f"`{item.name}`" for item in fields(result) if not item.name.startswith("_"))
        yield (
            f"The result, `{result.__name__}`, has {names}."
            if len(results) == 1
            else f"`{result.__name__}` has {names}."
        )


def description(command):
    """A command's help as one paragraph, followed by any part of it that is laid out by hand."""
    paragraphs = inspect.getdoc(command).split("\n\n")
    prose = " ".join(word for text in paragraphs if not text.startswith("\b") for word in text.split())
    return [prose, *(f"```text{text[1:]}\n```" for text in paragraphs if text.startswith("\b"))]


def verb_section(verb, shared, common):
    command = command_of(verb)
    kinds = [one.annotation for one in inspect.signature(command).parameters.values()]
    groups = [
        group for kind in kinds if is_dataclass(kind) and kind.__name__ in SHARED for group in kind.__mro__[-2::-1]
    ]
    shared.update(dict.fromkeys(groups))
    lines = rows(parameters_of(verb, SHARED))
    parts = [f"## {verb.name}", *description(command), table(line for line in lines if line not in common)]
    if verb.name == "generate":
        parts[1:] = ["[Example problems](generate.md) has its families and their options."]
    facts = [f"Example: {', then '.join(f'`callfront {line}`' for line in verb.example.splitlines())}."]
    also = []
    if flags_in_common := [f"`{flag_in(line)}`" for line in lines if line in common]:
        also.append(f"the [common options](#common-options) {', '.join(flags_in_common)}")
    if titles := [SHARED[group.__name__][0] for group in groups]:
        also.append(f"the options for {', '.join(f'[{title}](#{title}-options)' for title in titles)}")
    if also:
        facts.append(f"Also {'; and '.join(also)}.")
    signature = call(f"{'policy' if verb.function is None else 'cf'}.{verb.python_name}", functions(verb)[0])
    own = [DIFFERENCES[key] for key, _ in differences(verb) if ":" in key]
    facts += [" ".join([f"In Python: {signature}.", *own]), *result_fields(verb)]
    return [*parts, "\n".join(f"- {fact}" for fact in facts)]


def text():
    shared, common = {}, common_rows()
    opening = OPENING + "\n".join(f"- {sentence}" for key, sentence in DIFFERENCES.items() if ":" not in key)
    parts = [opening, *(part for verb in VERBS.values() for part in verb_section(verb, shared, common))]
    parts += ["## Common options", table(common)]
    for group in shared:
        title, in_python = SHARED[group.__name__]
        own = [one for one in inspect.signature(group).parameters.values() if one.name in group.__annotations__]
        parts += filter(None, [f"## {title.capitalize()} options", table(rows(own)), in_python])
    lines = []
    for name in cf.__all__:
        if name.replace("_", "-") not in VERBS:
            value = getattr(cf, name)
            shown = f"`cf.{name}`" if name in ("InputError", "Interrupted") else call(f"cf.{name}", value)
            summary = re.split(r"(?<=\.)\s", inspect.getdoc(value))[0]
            lines.append(f"- {shown}: {' '.join(summary.split())}")
    return "\n\n".join([*parts, "## Problems and other names", "\n".join(lines)]) + "\n"


def stub():
    """What type checkers and editors read in place of `__init__.py`, whose names are imported on first use."""
    homes = sorted((module, name) for name, module in PUBLIC_NAMES.items())
    imports = "".join(f"from callfront.{module} import {name} as {name}\n" for module, name in homes)
    return f"# `make reference` writes this file from verbs.py.\n{imports}"


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
    STUB.write_text(stub(), "utf-8")

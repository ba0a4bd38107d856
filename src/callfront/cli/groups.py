"""Options that several verbs share are declared once, as the fields of a dataclass."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer needs it: a parameter that is a dataclass becomes an option for each of its fields."""
    parameters: list[Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for name, parameter in signature(command).parameters.items():
        if is_dataclass(group := parameter.annotation):
            members = signature(group).parameters  # type: ignore[arg-type]
            groups[name] = group, list(members)
            parameters += members.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def with_flat_options(**given: Any) -> None:
        gathered = {name: group(**{key: given.pop(key) for key in keys}) for name, (group, keys) in groups.items()}
        command(**given, **gathered)

    flat = Signature([one.replace(kind=Parameter.KEYWORD_ONLY) for one in parameters])
    with_flat_options.__signature__ = flat  # type: ignore[attr-defined]
    with_flat_options.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_flat_options

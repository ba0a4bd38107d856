"""The options of `plan` and `price` that measure and limit overfitting."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

_FOLDS = (
    "Add held-out figures from this many folds; 0 for none. [default: 5 for 30 rows or more, if the search is quick]"
)


@dataclass(frozen=True)
class Folding:
    folds: Annotated[int | None, typer.Option(metavar="K", help=_FOLDS)] = None
    least_leaf: Annotated[int | None, typer.Option(metavar="N", help="Fewest rows that a reply may lead to.")] = None

    def keywords(self) -> dict[str, Any]:
        return {"folds": "auto" if self.folds is None else self.folds or None, "least_leaf": self.least_leaf}

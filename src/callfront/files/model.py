"""Read a model file: a safetensors file whose metadata holds the bank and the recipe. Nothing is unpickled."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from callfront.core import memory
from callfront.core.documents import PathLike, content_of
from callfront.core.errors import InputError, needing, quoted
from callfront.core.numbers import count
from callfront.decoders.recipe import METADATA_KEY, Recipe, Snapshot
from callfront.files.bank import bank_from_json
from callfront.files.text import parse_json

if TYPE_CHECKING:
    from callfront.decoders.networks.trained import Trained

_NOT_A_MODEL = "this is not a model file, or it is damaged; give a file that `callfront train` wrote"


def load_learner(path: PathLike, device: str | None = None) -> "Trained":
    snapshot = read_model(path)
    with needing():
        from callfront.decoders.networks.learners import learner_of

    return learner_of(snapshot, device)


def read_model(path: PathLike) -> Snapshot:
    with needing():
        from safetensors import SafetensorError, safe_open

    if not Path(path).is_file():
        raise InputError("there is no such file; give a model file that `callfront train` wrote")
    try:
        with safe_open(path, "numpy") as file:
            names, text = file.keys(), (file.metadata() or {}).get(METADATA_KEY)
            if text is None or any(file.get_slice(name).get_dtype() != "F32" for name in names):
                raise InputError(_NOT_A_MODEL)
            memory.require(Path(path).stat().st_size, "this model", "close other programs")
            arrays = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, OSError):
        raise InputError(_NOT_A_MODEL) from None
    about = parse_json(text.encode())
    if not isinstance(about, dict) or about.get("format") != "callfront-model":
        raise InputError(_NOT_A_MODEL)
    content = content_of(about, ("bank", "recipe", "step"))
    stored = content.get("recipe")
    if not isinstance(content.get("bank"), dict) or "target" not in content["bank"] or not isinstance(stored, dict):
        raise InputError(_NOT_A_MODEL)
    if stored.keys() != {item.name for item in fields(Recipe)}:
        raise InputError(f"the recipe has the keys {quoted(list(stored))}; give a file that `callfront train` wrote")
    bank = bank_from_json(content["bank"])
    recipe, step = Recipe.of(bank, **stored), count("step", content.get("step"))
    if step > recipe.steps:
        raise InputError(_NOT_A_MODEL)
    return Snapshot(bank=bank, recipe=recipe, step=step, arrays=arrays)

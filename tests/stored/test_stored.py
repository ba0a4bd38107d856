"""Files that a release wrote must open whole in every later one."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import callfront as cf
from callfront.search.packing import packed, unpacked

FILES = sorted(Path(__file__).parent.glob("v*/*.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_file_opens_whole(path):
    stored, loaded = json.loads(path.read_text()), cf.load(path)
    if path.stem.startswith("certificate"):
        assert cf.check(loaded).valid
    else:
        header = {key: stored[key] for key in ("format", "version") if key in stored}
        assert header | loaded.to_json() == stored


def test_a_stored_model_still_decodes_its_bank():
    model = cf.load(Path(__file__).parent / "v1" / "model.safetensors")
    score = cf.ruler(cf.Bank(["10"], ["11", "01"]), model, calls=2)
    assert model.parameters == 50_755 and score.bits_delivered == 1 and score.bits_used > 0.95


def test_a_renamed_class_and_field_keep_their_stored_names():
    @dataclass
    class Renamed:
        STORED_AS = "Released"
        clearer: int = field(metadata={"stored_as": "obscure"})

    stored = {"record": "Released", "fields": {"obscure": 3}}
    assert unpacked(stored, [Renamed]) == Renamed(3) and packed(Renamed(3)) == stored

"""Files that a release wrote must open whole in every later one."""

import json
from pathlib import Path

import pytest

import callfront as cf

FILES = sorted(Path(__file__).parent.glob("v*/*.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_file_opens_whole(path):
    stored, loaded = json.loads(path.read_text()), cf.load(path)
    if path.stem.startswith("certificate"):
        assert cf.check(loaded).valid
    else:
        header = {key: stored[key] for key in ("format", "version") if key in stored}
        assert header | loaded.to_json() == stored

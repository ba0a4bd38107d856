import pytest

import callfront as cf


@pytest.fixture
def oracle():
    return cf.Oracle(6, "1/8", ["1/2", "1/2"], ["1/16", "1/4"])


@pytest.fixture
def oracle_file(oracle, tmp_path):
    oracle.save(tmp_path / "oracle.json")
    return tmp_path / "oracle.json"


@pytest.fixture
def screened(monkeypatch):
    """Send even the smallest search through the float screen and its climb."""
    monkeypatch.setattr("callfront.schedules.search._FEW_PAIRS", 0)
    monkeypatch.setattr("callfront.schedules.screen._WORTH_CLIMBING", 0)

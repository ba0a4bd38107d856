import pytest
import torch

import callfront as cf


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """The networks here are tiny, and the test run's other workers need the cores."""
    monkeypatch.setattr("callfront.search.driver._usable_cores", lambda: 1)
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def small():
    """a0 is source 0 and a1 is the XOR of sources 1 and 2."""
    return cf.Bank(["100", "010"], {"a": "100", "b+x": "011", "x": "001", "a+x": "101"})


@pytest.fixture
def small_file(small, tmp_path):
    small.save(tmp_path / "bank.json")
    return tmp_path / "bank.json"

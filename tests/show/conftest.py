import shutil
from pathlib import Path

import numpy as np
import pytest

import callfront as cf

ROOT = Path(__file__).parents[2]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, but for the examples and the stored files."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "tests/stored/v1", tmp_path / "stored")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def names():
    """Names that a page, a figure, a terminal or a spreadsheet could take for something else."""
    return [
        "<script>document.title='x'</script>",
        "$x$",
        r"$\frac{$",
        "[red]",
        "=1+1",
        "_hidden",
        "bell\a\x1b[2J",
        "模型甲",
        "Решатель",
        "نموذج",
        "{{ 7 * 7 }}",
        'a "quoted", name',
        "a very long name " * 20 + "that ends here",
    ]


@pytest.fixture(scope="session")
def named_plan(names):
    """A plan that shows every name as an answer and as a reply."""
    return cf.plan(cf.Task(answers=names, sources={"</style><b>$s$": names}), calls=1)


@pytest.fixture(scope="session")
def large_plan():
    coins = np.random.default_rng(0)
    sources = {f"feature {j}": coins.choice(["low", "middle", "high"], 600).tolist() for j in range(5)}
    answers = [f"solver {j}" for j in coins.integers(30, size=600)]
    return cf.plan(cf.Task(answers=answers, sources=sources), calls=5)

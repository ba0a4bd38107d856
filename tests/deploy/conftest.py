import pytest

from callfront.policies.tree import from_json


@pytest.fixture
def cascade():
    """Easy problems get small, small, large; hard ones with few tokens get large twice; all else gets large once."""
    sources = [
        {"name": "level", "kind": "categorical", "replies": ["easy", "hard"]},
        {"name": "tokens", "kind": "numeric", "replies": []},
    ]
    nodes = [
        {"call": "level", "branches": [["easy", 1], ["hard", 5]], "otherwise": 4},
        {"verify": "small", "accepted": 3, "rejected": 2},
        {"verify": "small", "accepted": 3, "rejected": 4},
        {"output": "small"},
        {"output": "large"},
        {"call": "tokens", "threshold": 100, "branches": [["low", 6], ["high", 4], [None, 6]], "otherwise": 4},
        {"verify": "large", "accepted": 4, "rejected": 4},
    ]
    return from_json({"sources": sources, "nodes": nodes})

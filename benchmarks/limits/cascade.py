"""Large inputs for `cascade`, and for an audit of its forest."""

from collections.abc import Callable
from functools import partial

import callfront as cf
from benchmarks.cascade import synthetic_log

JOBS: dict[str, Callable[[], Callable[..., object]]] = {
    "cascade, 50,000 problems": lambda: partial(cf.cascade, synthetic_log(50_000), success=0.8),
    "cascade, curve with scores": lambda: partial(cf.cascade, synthetic_log(20_000, scored=True)),
    "cascade, 100 models": lambda: partial(cf.cascade, synthetic_log(5000, 100, samples=16), budget=5),
    "audit, forest": lambda: partial(cf.audit, synthetic_log(500_000), cf.cascade(synthetic_log(2000), success=0.8)),
}

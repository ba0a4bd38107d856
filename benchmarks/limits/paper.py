"""The longest items of `reproduce`, at full size."""

from functools import partial

import callfront as cf


def _job(item):
    return lambda: partial(cf.reproduce, item)


JOBS = {f"reproduce {item}": _job(item) for item in ("study-u2", "schedule-note", "table-1", "table-3", "study-r5")}

"""`reproduce` stops soon after a time limit or Ctrl-C, also inside an item. Work is counted in calls to verbs."""

import signal

import pytest

import callfront as cf
from callfront.paper.catalogue import ITEMS
from callfront.paper.item import Setting, Stopped
from callfront.search.driver import TIME_LIMIT, Driver

VERBS = ["audit", "check", "converse", "frontier", "generate", "learn", "plan", "price", "profile", "ruler", "schedule"]
MOST_CALLS = 40  # Between two polls. Each takes milliseconds.


class CountingDriver(Driver):
    """Its time runs out after `allowed` calls to verbs, and it records the most calls between two polls."""

    def __init__(self, allowed):
        super().__init__(threads=1)
        self.allowed, self.calls, self.polled_at, self.longest = allowed, 0, 0, 0

    def counting(self, verb):
        def counted(*arguments, **options):
            self.calls += 1
            self.longest = max(self.longest, self.calls - self.polled_at)
            return verb(*arguments, **options)

        return counted

    def should_stop(self, progress=None):
        self.polled_at = self.calls
        if self.calls >= self.allowed:
            self.stopped = TIME_LIMIT
        return self.stopped is not None


@pytest.mark.parametrize("item", [item for item in ITEMS if not item.neural], ids=lambda item: item.name)
def test_an_item_of_full_size_polls_every_few_calls(item, monkeypatch):
    driver = CountingDriver(allowed=3 * MOST_CALLS)
    for name in VERBS:
        monkeypatch.setattr(cf, name, driver.counting(getattr(cf, name)))
    try:
        list(item.run(Setting(quick=item.name in ("table-1", "schedule-note"), threads=1, driver=driver)))
    except Stopped:
        assert driver.stopped
    assert driver.longest <= MOST_CALLS


def test_a_long_verb_is_given_the_time_that_is_left():
    with pytest.raises(Stopped):
        Setting(driver=Driver(0)).run_verb(cf.schedule_table)
    setting = Setting(driver=Driver(1000))
    assert setting.run_verb(lambda time_limit: type("Result", (), {"stopped": None, "limit": time_limit})).limit > 900


def test_ctrl_c_inside_a_verb_of_an_item_keeps_the_finished_items(monkeypatch):
    def interrupted(*_, **__):
        with Driver() as driver:
            signal.raise_signal(signal.SIGINT)
            return driver.deliver("the inner verb's result")

    monkeypatch.setattr(cf, "profile", interrupted)
    with pytest.raises(cf.Interrupted) as stop:
        cf.reproduce("figure-5", "figure-7")
    result = stop.value.result
    assert ([item.name for item in result.items], result.unfinished) == (["figure-5"], ("figure-7",))

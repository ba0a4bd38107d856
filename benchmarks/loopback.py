"""A real Dask scheduler and its worker processes, reachable from this machine only."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

_PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Loopback:
    """`with Loopback(folder) as cluster:` gives `cluster.address`, and ends all that it started."""

    def __init__(self, folder):
        self._folder = Path(folder)
        self._started = []

    def __enter__(self):
        file = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        deadline = time.monotonic() + 60
        while self.scheduler.poll() is None and time.monotonic() < deadline:
            try:
                self.address = json.loads(file.read_text())["address"]
            except (FileNotFoundError, ValueError):
                time.sleep(0.05)
            else:
                return self
        self.__exit__()
        raise RuntimeError(f"the scheduler did not start; see {self._folder / 'dask.log'}")

    def __exit__(self, *_):
        for process in reversed(self._started):
            process.kill()
            process.wait()

    def add_worker(self, **environment):
        options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", self._folder]
        return self._start("worker", self.address, *options, **environment)

    def _start(self, *arguments, **environment):
        with open(self._folder / "dask.log", "a") as log:
            command = [sys.executable, "-m", "dask", *map(str, arguments), *_PRIVATE]
            self._started.append(subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment))
        return self._started[-1]

"""One and two Dask workers against one local thread: `python -m benchmarks.cluster [JOB ...]`.

The gain at 64 workers is a forecast. The local run's slices are played back, with their measured lengths and the
merges that each had to wait for, at the client's measured cost per slice and with a trip's delay each way.
"""

import heapq
import statistics
import sys
import tempfile
import time
from unittest.mock import patch

from distributed import Client

import callfront as cf
from benchmarks.long_jobs import bank, task
from benchmarks.loopback import Loopback
from benchmarks.timing import duration, seconds
from callfront.search.batches import BatchQueue
from callfront.search.queues import LocalQueue

JOBS = {
    "profile": lambda **how: cf.profile(bank(8, 21, 69), **how),
    "tree": lambda **how: cf.plan(task(1000, 54), calls=6, **how),
}
_TIMED_SLICES = {"tree"}  # Their number follows the workers', so a local run says nothing about many.
_MANY = 64


def traced(job):
    """Run `job` on one thread. For each slice, the merges before it was split off, and its seconds."""
    waited, lengths, add, take = [], [], LocalQueue.add, LocalQueue.take

    def noted_take(line):
        start = time.perf_counter()
        found = take(line)
        lengths.append(time.perf_counter() - start)
        return found

    def noted_add(line, state):
        waited.append(len(lengths))
        add(line, state)

    with patch.multiple(LocalQueue, add=noted_add, take=noted_take):
        start = time.perf_counter()
        return job(threads=1), time.perf_counter() - start, list(zip(waited, lengths, strict=True))


def on_cluster(job, client):
    """The result, the wall time, this process's processor time apart from slices, and each batch's seconds."""
    batches, here, timed = [], [], BatchQueue._timed

    def noted(convoy, length, slices):
        (batches if convoy._sent else here).append(length)
        timed(convoy, length, slices)

    with patch.object(BatchQueue, "_timed", noted):
        start, used = time.perf_counter(), time.process_time()
        result = job(executor=client)
        return result, time.perf_counter() - start, time.process_time() - used - sum(here), batches


def played_back(trace, workers, serial, trip):
    """The wall time of `trace` on `workers`, if a merge takes `serial` seconds and a trip there and back `trip`."""
    merged, free = [0.0], [0.0] * workers
    for waited, length in trace:
        end = max(merged[waited] + trip / 2, free[0]) + length
        heapq.heapreplace(free, end)
        merged.append(max(merged[-1], end + trip / 2) + serial)
    return merged[-1]


def measure(name, job):
    job(time_limit=1)
    local, alone, trace = traced(job)
    walls = []
    with tempfile.TemporaryDirectory() as folder, Loopback(folder) as cluster, Client(cluster.address) as client:
        for workers in (1, 2):
            cluster.add_worker()
            client.wait_for_workers(workers)
            job(executor=client, time_limit=3)  # The new worker loads its kernels.
            result, wall, serial, batches = on_cluster(job, client)
            assert result.status == "optimal" and result.to_json() == local.to_json()
            walls.append(wall)
        trip = seconds(lambda: client.submit(int, pure=False).result())
    share = serial / alone
    print(f"{name}: one thread {duration(alone)}, one worker {duration(walls[0])}, two {duration(walls[1])}")
    print(f"  two workers are {walls[0] / walls[1]:.2f} times one; the client's share of the work is {share:.1%}")
    print(f"  {len(batches):,} tasks, median {duration(statistics.median(batches))}; a trip takes {duration(trip)}")
    if name not in _TIMED_SLICES:
        lengths = [length for _, length in trace]
        middle, mean = statistics.median(lengths), statistics.mean(lengths)
        print(f"  {len(trace):,} slices, median {duration(middle)}, mean {duration(mean)}")
        two, many = (alone / played_back(trace, count, serial / len(trace), trip) for count in (2, _MANY))
        print(f"  played back: {two:.2f} times on 2 workers, {many:.1f} on {_MANY}")
    print(f"  Amdahl's limit on {_MANY} workers: {1 / (share + (1 - share) / _MANY):.0f} times", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or JOBS:
        measure(chosen, JOBS[chosen])

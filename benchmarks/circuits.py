"""Distances of circuits on one thread, in processor time, beside Stim's two searches and the MaxSAT solver RC2.

python -m benchmarks.circuits [FILE.stim ...] [--patience SECONDS] [--quick] [--memory]

Every time runs from the `stim.Circuit` to the answer, which stands in brackets. Stim's searches give only upper bounds.
RC2 proves its answer. It is in the package python-sat, and its column is left out if that cannot be imported.
"""

import argparse
import multiprocessing
import resource
import signal
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import stim

import callfront as cf
from benchmarks.limits.circuits import COLOUR, SURFACE, generated
from benchmarks.timing import duration, print_header, print_row

PEER_BYTES = 3 * 10**9


def graphlike(circuit):
    return len(circuit.shortest_graphlike_error())


def heuristic(circuit):
    limits = {"dont_explore_detection_event_sets_with_size_above": 6, "dont_explore_edges_with_degree_above": 6}
    found = circuit.search_for_undetectable_logical_errors(**limits, dont_explore_edges_increasing_symptom_degree=False)
    return len(found)


def maxsat(circuit):
    from pysat.examples.rc2 import RC2
    from pysat.formula import WCNF

    with RC2(WCNF(from_string=circuit.shortest_error_sat_problem())) as solver:
        solver.compute()
        return solver.cost


def ours(circuit, time_limit=120):
    result = cf.distance(circuit, threads=1, time_limit=time_limit)
    return result.distance or f"{result.lower} to {result.upper or '?'}"


def timed(solve, circuit):
    start = time.thread_time()  # The process's clock is coarse while a profiling timer runs.
    answer = solve(circuit)
    return f"{duration(time.thread_time() - start)} ({answer})"


def timed_peer(solve, circuit, patience):
    """In a process of its own, since a peer cannot be stopped, and may take all the memory."""

    def run():
        resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))
        signal.setitimer(signal.ITIMER_PROF, patience)
        try:
            cells.put(timed(solve, circuit))
        except MemoryError:
            cells.put("out of memory")
        except ValueError as error:
            cells.put("finds none" if "Failed to find" in str(error) else str(error))

    cells = multiprocessing.SimpleQueue()
    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    if process.exitcode:
        return f"over {patience:g} s" if process.exitcode == -signal.SIGPROF else f"status {process.exitcode}"
    return cells.get()


def print_memory(name, distance, rounds):
    """The peak is that of the whole process, with Python and the kernels."""
    circuit = generated(name, distance, rounds)
    cell = timed(partial(ours, time_limit=15), circuit)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines() if line[:2] == "Vm")
    errors = circuit.detector_error_model().num_errors
    print_row(f"{name}, d = {distance}", f"{errors:,}", cell, f"{int(status['VmHWM'].split()[0]) / 1000:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--patience", type=float, default=5, help="processor seconds for a peer on a circuit")
    parser.add_argument("--quick", action="store_true", help="leave out the largest of Stim's own circuits")
    parser.add_argument("--memory", action="store_true", help="print the peak memory on large circuits instead")
    arguments = parser.parse_args()
    if arguments.memory:
        print_header("circuit", "errors", "callfront", "peak")
        for sizes in (SURFACE, 25, 25), (SURFACE, 35, 35), (SURFACE, 35, 70), (COLOUR, 21, 200):
            process = multiprocessing.get_context("spawn").Process(target=print_memory, args=sizes)
            process.start()
            process.join()
        return
    sizes = [(SURFACE, 3), (SURFACE, 15), (COLOUR, 5)] + ([] if arguments.quick else [(SURFACE, 25), (COLOUR, 9)])
    circuits = {f"{name}, d = {d}": generated(name, d, d) for name, d in sizes}
    circuits |= {path.stem: stim.Circuit.from_file(path) for path in arguments.files}
    peers = {"shortest_graphlike_error": graphlike, "search_for_undetectable_logical_errors": heuristic}
    peers |= {"RC2": maxsat} if find_spec("pysat") else {}
    for name, distance in (SURFACE, 3), (COLOUR, 7):  # These load the kernels.
        ours(generated(name, distance, distance))
    print_header("circuit", "callfront", *peers)
    for name, circuit in circuits.items():
        # The first of Stim's searches ends in polynomial time, so it may run to its end.
        cells = [timed_peer(peer, circuit, 600 if peer is graphlike else arguments.patience) for peer in peers.values()]
        print_row(name, timed(ours, circuit), *cells)


if __name__ == "__main__":
    main()

"""Run each job in a process of its own under a cap on address space, and print how late it returns."""

import argparse
import json
import os
import pkgutil
import resource
import signal
import subprocess
import sys
import threading
from importlib import import_module

import callfront as cf
from benchmarks import limits
from callfront.core import clock

ALLOWED = 1.0  # Seconds by which a verb may pass its time limit or a Ctrl-C.


def jobs_of(module):
    return import_module(f"{limits.__name__}.{module}").JOBS


def timed(run, time_limit):
    """The seconds that `run` takes, without compiling, and how it ended."""
    start = clock.now()
    try:
        result = run(time_limit=time_limit)
        outcome = getattr(result, "status", None) or getattr(result, "verdict", None) or "returned"
    except cf.Interrupted:
        outcome = "interrupted"
    except KeyboardInterrupt:
        outcome = "aborted with no result"
    except cf.InputError as error:
        outcome = f"refused: {error}"
    return clock.now() - start, outcome


def measure(module, name, seconds, gigabytes):
    """In the child: one run that compiles, one to the time limit, and one to a Ctrl-C."""
    resource.setrlimit(resource.RLIMIT_AS, (int(gigabytes * 1e9),) * 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits an ignored Ctrl-C.
    run = jobs_of(module)[name]()
    timed(run, seconds)
    limited = timed(run, seconds)
    ctrl_c = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    ctrl_c.start()
    interrupted = timed(run, seconds + 30)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ctrl_c.cancel()
    print(json.dumps([limited, interrupted, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


def row(module, name, options):
    """The table's cells for one job, and whether it kept its limits."""
    command = [sys.executable, "-m", limits.__name__, "--child", module, name]
    command += ["--seconds", str(options.seconds), "--gigabytes", str(options.gigabytes)]
    try:
        child = subprocess.run(command, capture_output=True, text=True, timeout=options.timeout)
    except subprocess.TimeoutExpired:
        return ["", "", "", f"still running after {options.timeout:g} s"], False
    if child.returncode:
        return ["", "", "", f"status {child.returncode}: {child.stderr.strip().rpartition(chr(10))[2][:100]}"], False
    *runs, megabytes = json.loads(child.stdout.splitlines()[-1])
    overruns = [spent - options.seconds for spent, _ in runs]
    outcomes = "; ".join(dict.fromkeys(outcome[:80] for _, outcome in runs))
    return [*(f"{late:+.2f}" for late in overruns), f"{megabytes:,.0f}", outcomes], max(overruns) <= ALLOWED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a module, or part of a job's name; all by default")
    parser.add_argument("--seconds", type=float, default=1.0, help="the time limit, and the wait before Ctrl-C")
    parser.add_argument("--gigabytes", type=float, default=4.096, help="the cap on address space")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one job, compiling included")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return measure(*options.child, options.seconds, options.gigabytes)
    modules = [module.name for module in pkgutil.iter_modules(limits.__path__) if not module.name.startswith("_")]
    chosen = [
        (module, name)
        for module in modules
        if module in options.names or not set(options.names) <= set(modules) or not options.names
        for name in jobs_of(module)
        if not options.names or module in options.names or any(part in name for part in options.names)
    ]
    if not chosen:
        parser.error(f"no job has such a name; the modules are {', '.join(modules)}")
    print("| Job | Past the limit, s | Past Ctrl-C, s | Peak MB | Outcome | Kept |\n|---|--:|--:|--:|---|---|")
    failures = 0
    for module, name in chosen:
        cells, kept = row(module, name, options)
        failures += not kept
        print(f"| {' | '.join([name, *cells, 'yes' if kept else 'NO'])} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

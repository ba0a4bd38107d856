"""The library's side of `benchmarks.verbs`. Each function here runs in a process that does nothing else."""

import json
import time
from inspect import signature
from pathlib import Path

import callfront as cf
from benchmarks.timing import seconds
from benchmarks.verbs_jobs import JOBS, SEARCHES
from callfront.core.clock import compile_seconds

STAGES = ("read", "solve", "certify", "check", "JSON", "page")
_BUDGET = 0.05
_LONG = 0.4  # A stage that takes this many seconds, and neither starts the process nor compiles, runs once.


def write_inputs(index, size, seed, folder):
    """The job's leading arguments as the command takes them: words, and the paths of new files."""
    from callfront.banks.families import Labelled
    from callfront.files.generated import file_text

    arguments = []
    for place, problem in enumerate(JOBS[index].make(size, seed)):
        if isinstance(problem, list):  # A folder of codes.
            codes, problem = problem, folder / f"{index}-{size}-{place}"
            problem.mkdir()
            for number, code in enumerate(codes):
                code.save(problem / f"{number}.json")
        elif hasattr(problem, "to_file"):  # A Stim circuit.
            problem.to_file(path := folder / f"{index}-{size}-{place}.stim")
            problem = path
        elif getattr(problem, "cutoff", None):  # A CSV would lose it.
            problem.save(path := folder / f"{index}-{size}-{place}.json")
            problem = path
        elif not isinstance(problem, str):
            tabular = isinstance(problem, Labelled) or (isinstance(problem, cf.Task) and not problem.noisy_verifier)
            path = folder / f"{index}-{size}-{place}.{'csv' if tabular else 'json'}"
            path.write_text(json.dumps(problem) if isinstance(problem, dict) else file_text(problem, not tabular))
            problem = path
        arguments.append(problem)
    return arguments


def function_of(verb):
    """The verb on one thread, as a function that does all the work which the command does."""
    if verb == "run":
        return lambda policy: policy.run(lambda source: 0, lambda response: True)
    if verb == "environment":
        return lambda bank, **options: list(cf.environment(bank, **options))
    function = getattr(cf, verb.replace("-", "_"))
    threads = {"threads": 1} if "threads" in signature(function).parameters else {}
    return lambda *arguments, **options: function(*arguments, **options, **threads)


def stages(index, sized_arguments, folder, clock):
    """For each size, the seconds of each stage and the peak memory so far; and the process's first call."""
    import resource  # Windows lacks it, and the tests import this file there too.

    job, clock, measured = JOBS[index], getattr(time, clock), {}
    for name, arguments in sized_arguments.items():
        measured[name] = _stages(job, arguments, job.keywords(job.sizes[name]), folder, clock, starting=not measured)
        measured[name]["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return measured


def _stages(job, arguments, options, folder, clock, starting):
    times, results = {}, {}

    def stage(name, work):
        def keeping():
            results[name] = work()

        compiling = compile_seconds()
        times[name] = times[f"first {name}"] = seconds(keeping, most=1, clock=clock)
        if starting or times[name] < _LONG or compile_seconds() > compiling:
            times[name] = seconds(keeping, _BUDGET, clock=clock)
        return results[name]

    def solve(**more):
        return function_of(job.verb)(*arguments, **options, **more)

    if job.verb not in ("learn", "screen") and isinstance(arguments[0], Path):  # These read their own files.
        arguments = stage("read", lambda paths=arguments: [cf.load(path) for path in paths])
    result = stage("solve", solve)
    if job.certified:
        result = stage("certify", lambda: solve(certificate=True))
        times["certify"] = max(0.0, times["certify"] - times["solve"])
        times["verdict"] = stage("check", lambda: cf.check(result.certificate, time_limit=10)).verdict
    if hasattr(result, "to_html"):
        from callfront.core.documents import write_json

        stage("JSON", lambda: write_json(folder / "result.json", result.to_json()))
        stage("page", lambda: result.to_html(folder / "result.html"))
    return times


def search(index, seed, clock):
    """The warm time of one of the `SEARCHES`, and its result."""
    job, results = SEARCHES[index], []
    arguments, function = job.make(job.small, seed), function_of(job.verb)
    function(*arguments, **job.options)
    spent = seconds(lambda: results.append(function(*arguments, **job.options)), 1, clock=getattr(time, clock))
    return spent, results[0].to_json()


def uses_avx512():
    """Whether a loop that is compiled in this process holds registers that only AVX-512 has."""
    import numba

    @numba.njit("void(uint64[::1])")
    def squares(words):
        for index in range(len(words)):
            words[index] *= words[index]

    assembly = squares.inspect_asm(squares.signatures[0])
    return "zmm" in assembly or "vpmullq" in assembly

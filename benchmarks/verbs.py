"""Time every verb through the library and the command, cold and warm, at three sizes, and list the gaps.

    python -m benchmarks.verbs [VERB ...] [--sizes small typical large] [--seed N] [--warm] [--processor-time]
    python -m benchmarks.verbs [VERB ...] --without-avx512

The library runs on one thread. The command has its defaults, which are every core and, for a table's plan, held-out
folds. A cold start is the small job with --certificate and --report, and with empty caches of kernels and fonts. The
stage "certify" is what asking for a certificate adds to "solve".
"""

import argparse
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

from benchmarks import verbs_library as library
from benchmarks.timing import duration, print_header, print_row, rounded
from benchmarks.verbs_jobs import JOBS, SEARCHES, SIZES
from benchmarks.verbs_peers import PEERS, peer_seconds

HELP_SECONDS, SMALL_SECONDS, COLD_SECONDS, PEER_RATIO = 0.3, 2, 15, 2
# Below these, growth is lost in the noise.
LEAST_SECONDS, LEAST_MEGABYTES = 0.03, 50
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",  # Left unset, Numba would add the host's features to those of the named processor.
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}
COMMAND_ONLY = {"run": ["--call", "sh -c 'echo 0'", "--verify", "true"], "train": ["--out", "model.safetensors"]}
NO_PAGE = ("environment", "generate")


def new_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run_command(words, folder, options, environment=None):
    """The seconds and the peak megabytes of one whole process."""
    (folder / "model.safetensors").unlink(missing_ok=True)  # Or `train` would resume it.
    start, command = time.perf_counter(), [sys.executable, "-m", "callfront", *map(str, words)]
    process = subprocess.Popen(command, cwd=folder, env=os.environ | (environment or {}), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode, wall = os.waitstatus_to_exitcode(status), time.perf_counter() - start
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage.ru_utime + usage.ru_stime if options.clock == "process_time" else wall, usage.ru_maxrss / 1024


def command_of(job, size, arguments, everything=False):
    words = [job.verb, *arguments]
    for key, value in job.keywords(job.sizes[size]).items():
        words += [f"--{key.replace('_', '-')}", *([] if value is True else [value])]
    words += COMMAND_ONLY.get(job.verb, [])
    if everything:
        words += ["--certificate", "proof.json"] * job.certified + ["--report", "page.html"] * (job.verb not in NO_PAGE)
    return words


def measure(index, folder, helper, options):
    """One job's figures, by size."""
    job = JOBS[index]
    sizes = {name: size for name, size in job.sizes.items() if name in options.sizes}
    given = {
        name: helper.submit(library.write_inputs, index, size, options.seed, folder).result()
        for name, size in sizes.items()
    }
    with new_process() as process:
        figures = process.submit(library.stages, index, given, folder, options.clock).result()
    for name, row in figures.items():
        row["command"], row["peak"] = run_command(command_of(job, name, given[name]), folder, options)
        row["bytes"] = sum(
            file.stat().st_size
            for path in given[name]
            if isinstance(path, Path)
            for file in (path.iterdir() if path.is_dir() else [path])
        )
        if name == "small":
            everything = command_of(job, name, given[name], everything=True)
            row["everything"] = run_command(everything, folder, options)[0]
            if not options.warm:
                empty = dict.fromkeys(("NUMBA_CACHE_DIR", "MPLCONFIGDIR"), tempfile.mkdtemp(dir=folder))
                row["cold"] = run_command(everything, folder, options, empty)[0]
        if PEERS.get(job.name, [None])[0] == name:
            row["peer"] = helper.submit(peer_seconds, index, given[name], options.clock).result()
    return figures


def gaps(job, figures):
    """Each figure that has a target, as its share of that target and a description. Above 1 is a miss."""
    for name, row in figures.items():
        if "peer" in row:
            ratio = row["peer"] / row["solve"]
            yield PEER_RATIO / ratio, f"{rounded(ratio)} times as fast as its baseline, against {PEER_RATIO}"
        if row.get("verdict", "valid") != "valid":
            yield math.inf, f"the {name} certificate is {row['verdict']}"
    for key, what, target in (
        ("command", "the small command", SMALL_SECONDS),
        ("everything", "the small command with all its files", SMALL_SECONDS),
        ("cold", "the first command", COLD_SECONDS),
    ):
        if spent := figures.get("small", {}).get(key):
            yield spent / target, f"{what} takes {duration(spent)}, against {target} s"
    if job.large is None and {"typical", "large"} <= figures.keys():
        typical, large = figures["typical"], figures["large"]
        growth = max(10, large["bytes"] / (typical["bytes"] or math.inf))
        # "certify" is a difference, so it is judged together with the solving that it includes.
        for key in (*library.STAGES, "command"):
            parts = [key, "solve"] if key == "certify" else [key]
            if large.get(key, 0) > LEAST_SECONDS:
                ratio = sum(map(large.get, parts)) / sum(map(typical.get, parts))
                yield ratio / growth, f"{key} grows {ratio:.1f} times, to {duration(large[key])}, against {growth:.0f}"
        if "small" in figures:
            before, after = (row["peak"] - figures["small"]["peak"] for row in (typical, large))
            if after > LEAST_MEGABYTES:
                ratio = after / max(before, LEAST_MEGABYTES / growth)
                yield ratio / growth, f"memory grows {ratio:.1f} times, by {after:.0f} MB, against {growth:.0f}"


def cell(row, key):
    return duration(row[key]) if row.get(key, 0) > 1e-5 else "–"


def every_verb(folder, options):
    spent = min(run_command(["--help"], folder, options)[0] for _ in range(3))
    found = [(spent / HELP_SECONDS, "--help", f"takes {duration(spent)}, against {HELP_SECONDS} s")]
    starts = {}
    print_header("job", "size", "input", *library.STAGES, "library's peak", "command", "its peak")
    with new_process() as helper:
        for index, job in enumerate(JOBS):
            if job.is_among(options.verbs) and job.sizes.keys() & options.sizes:
                figures = measure(index, folder, helper, options)
                found += [(share, job.name, text) for share, text in gaps(job, figures)]
                starts |= {job.name: figures["small"]} if "small" in figures else {}
                for name, row in figures.items():
                    sizes = f"{job.sizes[name]:,}", f"{row['bytes'] / 1000:,.1f} kB"
                    whole = f"{row['memory']:.0f} MB", cell(row, "command"), f"{row['peak']:.0f} MB"
                    print_row(job.name, *sizes, *(cell(row, stage) for stage in library.STAGES), *whole)
    print()
    print_header("small job", "first call", "later calls", "command", "with certificate and page", "the same, cold")
    for name, row in starts.items():
        row["first"], row["later"] = (row.get(f"{at}read", 0) + row[f"{at}solve"] for at in ("first ", ""))
        print_row(name, *(cell(row, key) for key in ("first", "later", "command", "everything", "cold")))
    print(f"\n--help takes {duration(spent)}. The gaps, worst first; a share above 1 misses its target.\n")
    print_header("share", "job", "figure")
    for place, (share, name, text) in enumerate(sorted(found, reverse=True)):
        if share > 1 or place < 10 or "baseline" in text:
            print_row(f"{share:.2f}", name, text)


def difference(one, other):
    """The largest difference between the floats of two results; infinite if they differ in anything else."""
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return max((difference(one[key], other[key]) for key in one), default=0)
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return max(map(difference, one, other), default=0)
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other)
    return 0 if one == other else math.inf


def without_avx512(options):
    """Numba keys its cache by processor, so the two sets of kernels do not meet."""
    with new_process() as native, new_process() as narrow:
        if not native.submit(library.uses_avx512).result():
            sys.exit("This processor has no AVX-512, so there is nothing to compare.")
        with patch.dict(os.environ, WITHOUT_AVX512):  # The process starts with its first task.
            assert not narrow.submit(library.uses_avx512).result()
        print_header("search", "with AVX-512", "as Haswell", "ratio", "results")
        for index, job in enumerate(SEARCHES):
            if job.is_among(options.verbs):
                (fast, one), (slow, other) = (
                    process.submit(library.search, index, options.seed, options.clock).result()
                    for process in (native, narrow)
                )
                apart = difference(one, other)
                verdict = "identical" if not apart else "DIFFERENT" if apart == math.inf else f"within {apart:.0e}"
                print_row(job.name, duration(fast), duration(slow), f"{slow / fast:.2f}", verdict)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("verbs", nargs="*", metavar="VERB", help="or the name of one job, such as 'plan: bank'")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--warm", action="store_true", help="leave out the cold starts")
    parser.add_argument(
        "--processor-time",
        dest="clock",
        action="store_const",
        const="process_time",
        default="perf_counter",
        help="for a machine that is busy with other work",
    )
    parser.add_argument("--without-avx512", action="store_true", help="time the searches as a Haswell runs them")
    options = parser.parse_args()
    if unknown := set(options.verbs) - {name for job in JOBS + SEARCHES for name in (job.verb, job.name)}:
        parser.error(f"there is no verb or job {min(unknown)}")
    if options.without_avx512:
        without_avx512(options)
    else:
        with tempfile.TemporaryDirectory() as folder:
            every_verb(Path(folder), options)


if __name__ == "__main__":
    main()

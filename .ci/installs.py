"""Install callfront as users do, outside the checkout, and run every verb's example there.

`wheel` takes the newest dependencies. `git` installs the last commit from its URL, with the lowest that we declare.
"""

import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERBS = runpy.run_path(ROOT / "src/callfront/verbs.py")["VERBS"].values()  # Callfront itself is not installed here.
# What the verbs' examples leave out: other kinds of input and output, and the searches that load further libraries.
OTHER_LINES = """
generate evaluation --out evaluation.csv
generate labels --noise 0.02 --out labels.csv
plan examples/bank.json --report plan.html
profile examples/bank.json --plot profile.png --csv profile.csv
plan examples/portfolio.csv --calls 2 --verifications 1 --out policy.json --report tree.html
run policy.json --call "echo yes" --verify true
frontier examples/portfolio.csv --verifications 1 --plot frontier.pdf
price examples/zipf8.json --designed --verifications 1 --success max
price evaluation.csv --calls 1 --verifications 2 --report cascade.html
learn labels.csv
cascade examples/portfolio.csv --budget 2 --confidence 0.8 --false-accept 0.1 --report chosen.html
run cascade.json --feature kind=add --feature size=small --feature length=14 --route
portfolio examples/run_times.csv --cutoff 300 --no-features --folds 0 --certificate proof.json --plot solved.svg
check proof.json
run portfolio.json --verify true --call "echo 1"
distance examples/memory.stim --count --certificate proof.json
check proof.json
distance paulis.txt --certificate proof.json
check proof.json
generate sudoku --length 12 --out sudoku.json
schedule sudoku.json --rounds 3 --certificate proof.json
check proof.json --problem sudoku.json
environment examples/bank.json --fresh --split test --size 5
plan weather.arff --calls 2 --verifications 0 --certificate proof.json
check proof.json
plan examples/optimisers.csv --calls 2 --verifications 1 --folds 3
"""
OTHER_FILES = {
    "paulis.txt": "XZZXI\nIXZZX\nXIXZZ\nZXIXZ\n",
    "weather.arff": "@relation weather\n@attribute heat real\n@attribute wind real\n@attribute play {yes,no}\n@data\n"
    + "".join(f"{day}.5,{day * 7 % 40},{'yes' if 10 < day < 30 else 'no'}\n" for day in range(40)),
}
TOUR = [line for verb in VERBS if not verb.extra for line in verb.example.splitlines()]
TOUR += OTHER_LINES.strip().splitlines()
NEED_AN_EXTRA = {verb.example: verb.extra for verb in VERBS if verb.extra} | {
    "experiment messages": "ruler",
    "profile examples/bank.json --cluster tcp://127.0.0.1:8786": "cluster",
}


def wheel(pip, folder):
    subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
    return list(folder.glob("*.whl"))


def git(pip, folder):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return [f"git+{ROOT.as_uri()}", *(line.replace(">=", "==") for line in declared)]


def left_out(folder):
    """The package's files that were not installed, such as a template that the build passed over."""
    [site] = folder.glob("venv/lib/*/site-packages")
    tracked = subprocess.check_output(["git", "ls-tree", "-r", "--name-only", "HEAD"], cwd=ROOT / "src", text=True)
    return [name for name in tracked.splitlines() if not (site / name).exists()]


def faults(way):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "examples", folder / "examples")
        for file, text in OTHER_FILES.items():
            (folder / file).write_text(text, "utf-8")
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        pip = folder / "venv/bin/pip"
        subprocess.run([pip, "install", "-q", *way(pip, folder)], check=True)
        yield from (f"{file} was not installed" for file in left_out(folder))

        def run(line):
            start, command = time.monotonic(), [folder / "venv/bin/callfront", *shlex.split(line)]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            print(f"{way.__name__} {time.monotonic() - start:5.1f} s  {line}", flush=True)
            return done

        for line in TOUR:
            if (done := run(line)).returncode or done.stderr:
                yield f"{line}: status {done.returncode}\n{done.stderr}"
        for line, extra in NEED_AN_EXTRA.items():
            if (done := run(line)).returncode != 2 or f"pip install 'callfront[{extra}]'" not in done.stderr:
                yield f"{line} does not name its extra:\n{done.stderr}"


if __name__ == "__main__":
    ways = [way for way in (wheel, git) if way.__name__ in (sys.argv[1:] or ("wheel", "git"))]
    sys.exit("\n".join(f"{way.__name__}: {fault}" for way in ways for fault in faults(way)) or 0)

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
# What the verbs' examples leave out: the other kinds of output, and the searches that load further libraries.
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
"""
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


def faults(way):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "examples", folder / "examples")
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        pip = folder / "venv/bin/pip"
        subprocess.run([pip, "install", "-q", *way(pip, folder)], check=True)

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

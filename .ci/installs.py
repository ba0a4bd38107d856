"""Install callfront as users do, outside the checkout, and run every verb there on examples that it generates.

`wheel` takes the newest dependencies. `git` installs the last commit from its URL, with the lowest that we declare.
"""

import re
import shlex
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOUR = """
generate independent --target 4 --nuisance 2 --sources 10 --out bank.json
generate portfolio --out portfolio.csv
generate evaluation --out evaluation.csv
generate zipf --out zipf.csv
generate labels --noise 0.02 --out labels.csv
generate hamming --out code.json
generate surface --out surface.json
generate oracle --out oracle.json
generate cycle --out cycle.json
plan bank.json --certificate proof.json --report plan.html
check proof.json --problem bank.json
profile bank.json --plot profile.png --csv profile.csv
plan portfolio.csv --calls 2 --verifications 1 --out policy.json --report tree.html
run policy.json --call "echo yes" --verify true
audit portfolio.csv policy.json
source-first portfolio.csv policy.json
frontier portfolio.csv --verifications 1 --plot frontier.pdf
price zipf.csv --designed --verifications 1 --success max
price evaluation.csv --calls 1 --verifications 2 --report cascade.html
pass-rates evaluation.csv
converse zipf.csv --false-accept 0.1 --verifications 1
separation 0.1
graph-entropy cycle.json
learn labels.csv
weights code.json
spectra code.json
distance surface.json
schedule oracle.json --rounds 3
policy-bound oracle.json --rounds 3
schedule-table oracle.json --rounds 3
self-test oracle.json
ruler bank.json --learner exact
environment bank.json --size 5
reproduce figure-5
"""
NEED_AN_EXTRA = {
    "train bank.json --out model.safetensors": "ruler",
    "experiment messages": "ruler",
    "profile bank.json --cluster tcp://127.0.0.1:8786": "cluster",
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
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        pip = folder / "venv/bin/pip"
        subprocess.run([pip, "install", "-q", *way(pip, folder)], check=True)

        def run(line):
            start, command = time.monotonic(), [folder / "venv/bin/callfront", *shlex.split(line)]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            print(f"{way.__name__} {time.monotonic() - start:5.1f} s  {line}", flush=True)
            return done

        lines = TOUR.strip().splitlines()
        verbs = re.findall(r"^  (\S+)", run("--help").stdout.partition("Commands:")[2], re.MULTILINE)
        for verb in set(verbs) ^ {line.split()[0] for line in [*lines, *NEED_AN_EXTRA]}:
            yield f"{verb} is in only one of the help and the tour"
        for line in lines:
            if (done := run(line)).returncode or done.stderr:
                yield f"{line}: status {done.returncode}\n{done.stderr}"
        for line, extra in NEED_AN_EXTRA.items():
            if (done := run(line)).returncode != 2 or f"pip install 'callfront[{extra}]'" not in done.stderr:
                yield f"{line} does not name its extra:\n{done.stderr}"


if __name__ == "__main__":
    ways = [way for way in (wheel, git) if way.__name__ in (sys.argv[1:] or ("wheel", "git"))]
    sys.exit("\n".join(f"{way.__name__}: {fault}" for way in ways for fault in faults(way)) or 0)

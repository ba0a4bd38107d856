"""Read an ARFF file, beside liac-arff and SciPy, in processor seconds: `python -m benchmarks.arff [ROWS]`."""

import sys
import tempfile
import time
from pathlib import Path

import arff
import numpy as np
from scipy.io.arff import loadarff

import callfront as cf

READERS = {"callfront": cf.load, "liac-arff": lambda path: arff.loads(path.read_text()), "SciPy": loadarff}


def main(rows: int = 100_000) -> None:
    header = ["@relation r", *(f"@attribute x{at} numeric" for at in range(10)), "@attribute class {a,b}", "@data"]
    values = np.random.default_rng(0).random((rows, 10)).round(5).tolist()
    lines = [",".join([*map(str, row), "ab"[row[0] > 0.5]]) for row in values]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "table.arff").write_text("\n".join(header + lines))
        for name, read in READERS.items():
            seconds = []
            for _ in range(2):  # The first run also pays for imports.
                start = time.process_time()
                read(path)
                seconds.append(time.process_time() - start)
            print(f"{name}: {min(seconds):.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

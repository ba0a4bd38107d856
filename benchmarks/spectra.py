"""Higher weight spectra against their definition: `python -m benchmarks.spectra`.

The baseline lists every subcode in reduced echelon form, in NumPy batches, and counts its support. That is the
method of the GHWs package without Sage's overhead. It is skipped where it would list over 30 million subcodes.
"""

from itertools import combinations

import numpy as np

import callfront as cf
from benchmarks.timing import duration, print_header, print_row, rounded, seconds
from callfront.core.fields import field_of

BATCH = 2**16
MOST_SUBCODES = 3 * 10**7

JOBS = [
    ("Reed–Solomon [7,4] over GF(7)", cf.generate("reed-solomon", length=7, dimension=4, field=7), 0, None),
    ("ternary Golay [12,6]", cf.generate("golay", field=3), 0, None),
    ("random [16,8] over a subcode of dimension 3", cf.generate("random", length=16), 3, None),
    ("random [18,9]", cf.generate("random", length=18), 0, None),
    ("BCH [255,9]", cf.generate("bch", length=255, dimension=9), 0, None),
    ("random [40,5] over GF(13)", cf.generate("random", length=40, dimension=5, field=13), 0, None),
    ("random [60,7] over GF(3)", cf.generate("random", length=60, dimension=7, field=3), 0, None),
    ("Golay [24,12], r ≤ 2", cf.generate("golay"), 0, 2),
    ("Golay [24,12]", cf.generate("golay"), 0, None),
    ("BCH [31,16]", cf.generate("bch", length=31, dimension=16), 0, None),
    ("random [20,10] over GF(256)", cf.generate("random", length=20, field=256), 0, None),
    ("Hamming [255,247]", cf.generate("hamming", redundancy=8), 0, None),
    ("random [60,30], r = 1", cf.generate("random", length=60), 0, 1),
]


def baseline(code, inner, top):
    """The spectra of the subcodes that avoid the span of the last `inner` rows."""
    field, (k, n) = field_of(code.field), code.shape
    q = field.size
    words = np.zeros((1, n), field.dtype)
    for row in code:
        words = np.concatenate(
            [field.add(words, field.multiply(scalar, row)).astype(field.dtype) for scalar in range(q)]
        )
    supports = np.packbits(np.pad(words != 0, ((0, 0), (0, -n % 64))), axis=1).view(np.uint64)
    spectra = []
    for r in range(1, top + 1):
        counts = np.zeros(n + 1, np.int64)
        for pivots in combinations(range(k - inner), r):
            cells = [(row, at) for row, pivot in enumerate(pivots) for at in range(pivot, k) if at not in pivots]
            for start in range(0, q ** len(cells), BATCH):
                digits = np.arange(start, min(start + BATCH, q ** len(cells)))
                messages = np.repeat(q ** np.array(pivots)[:, None], len(digits), axis=1)
                for row, at in cells:
                    digits, digit = np.divmod(digits, q)
                    messages[row] += digit * q**at
                union = np.bitwise_or.reduce(supports[messages], axis=0)
                counts += np.bincount(np.bitwise_count(union).sum(axis=1, dtype=np.int64), minlength=n + 1)
        spectra.append(tuple(counts.tolist()))
    return tuple(spectra)


def measure(name, code, inner, up_to):
    def ours():
        return cf.spectra(code, code[-inner:] if inner else None, up_to=up_to, threads=1)

    result = ours()
    own, cells = seconds(ours), ["", ""]
    if sum(map(sum, result.spectra)) <= MOST_SUBCODES:
        found = []
        plain = seconds(lambda: found.append(baseline(code, inner, len(result.weights))))
        assert found[0] == result.spectra[1:], name
        cells = [duration(plain), f"{rounded(plain / own)}×"]
    print_row(name, result.method, duration(own), *cells)


if __name__ == "__main__":
    print_header("Code", "Method", "callfront", "Every subcode in NumPy", "Ratio")
    for job in JOBS:
        measure(*job)

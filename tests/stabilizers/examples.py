"""Published stabilizer and subsystem codes."""

import numpy as np

FIVE = ["XZZXI", "IXZZX", "XIXZZ", "ZXIXZ"]
EIGHT = ["XXXXXXXX", "ZZZZZZZZ", "IXIXYZYZ", "IXZYIXZY", "IYXZXZIY"]
STEANE = [row.replace("1", letter) for letter in "XZ" for row in ("11I11II", "1I11I1I", "I111II1")]


def bacon_shor(rows, columns):
    """Its gauge generators."""
    down = [f"X{qubit}*X{qubit + columns}" for qubit in range((rows - 1) * columns)]
    return down + [f"Z{qubit}*Z{qubit + 1}" for qubit in range(rows * columns) if (qubit + 1) % columns]


def surface(d, xzzx=False):
    """The rotated surface code. With `xzzx`, every other qubit has X and Z exchanged."""
    generators = []
    for top in range(-1, d):
        for left in range(-1, d):
            kind, letters = (top + left) % 2, ["I"] * d**2
            corners = [(i, j) for i in (top, top + 1) for j in (left, left + 1) if 0 <= i < d and 0 <= j < d]
            if len(corners) == 4 or (len(corners) == 2 and kind == (top in (-1, d - 1))):
                for i, j in corners:
                    letters[i * d + j] = "XZ"[(kind + xzzx * (i + j)) % 2]
                generators.append("".join(letters))
    return generators


def listed_codes(path):
    """The parameters and the rows of each code in a file of blocks, each a line n,k,d and then digit strings."""
    blocks = [block.split() for block in path.read_text().split("\n\n") if block.strip()]
    return [(tuple(map(int, block[0].split(","))), block[1:]) for block in blocks]


def random_code(random, n, count, q=2, steps=None):
    """Commuting rows [X|Z] over a prime field: Z on the first qudits, after random symplectic transvections."""
    rows = np.eye(count, 2 * n, n, dtype=np.int64)
    for vector in random.integers(q, size=(steps or 3 * n, 2 * n)):
        rows = (rows + np.outer(rows[:, :n] @ vector[n:] - rows[:, n:] @ vector[:n], vector)) % q
    return rows

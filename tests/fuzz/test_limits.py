"""A small file that declares or unpacks to a huge size is refused before the memory is taken."""

import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest

import callfront as cf
from callfront.core.numbers import rational

MARKET = b"%%MatrixMarket matrix coordinate integer general\n"


def npy(shape, data=b""):
    np.lib.format.write_array_header_1_0(head := io.BytesIO(), {"descr": "<i8", "fortran_order": False, "shape": shape})
    return head.getvalue() + data


def npz(content, method=zipfile.ZIP_DEFLATED, declared=None):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.npy", content)
        archive.filelist[0].file_size = declared or len(content)
    return stream.getvalue()


def sparse(**parts):
    whole = {"format": "csr", "shape": [1, 2], "data": [1], "indices": [1], "indptr": [0, 1]}
    np.savez(stream := io.BytesIO(), **whole | parts)
    return stream.getvalue()


def oracle(**parts):
    return json.dumps({"pairs": 4, "tau": "1/8", "weights": [1], "probs": ["1/4"]} | parts).encode()


REFUSED = {
    "sides.mtx": (MARKET + b"1000000 1000000 0\n", "past the limit"),
    "count.mtx": (MARKET + b"2 2 999999999999\n1 1 1\n", "promises"),
    "negative.mtx": (MARKET + b"11000 11000 1\n2 3 -1\n", "row 2, column 3: -1"),
    "sides.alist": (b"1000000 1000000\n3 6\n", "lacks"),
    "sides.npy": (npy((10**6, 10**6)), "past the limit"),
    "short.npy": (npy((11_000, 11_000)), "not a whole"),
    "long.npy": (npy((1, 1), bytes(16)), "more data"),
    "short.npz": (npz(npy((11_000, 11_000))), "not a whole"),
    "unpacked.npz": (npz(npy((1, 1), bytes(8)), declared=2**31 + 1), "2 GiB"),
    "bzip2.npz": (npz(npy((1, 1), bytes(8)), zipfile.ZIP_BZIP2), "not packed as NumPy"),
    "sides.npz": (sparse(shape=[10**6, 10**6]), "past the limit"),
    "fraction.npz": (sparse(indices=[0.5]), "not a whole"),
    "entry.npz": (sparse(shape=[1, 10**6], data=[1.5]), "row 1, column 2: 1.5"),
    "columns.json": (b'{"rows": [], "columns": 10000000000}', "past the limit"),
    "exponent.json": (oracle(tau="1e-999999999"), "exponent"),
    "exponents.json": (oracle(weights=["1e-999999"] * 1000, probs=["1/4"] * 1000), "exponent"),
    "digits.json": (oracle(tau="1/" + "7" * 200_000), "100,000 digits"),
    "pairs.json": (oracle(pairs=10**9), "past the limit"),
    "deep.json": (b'{"rows": ' + b"[" * 500 + b"]" * 500 + b"}", "nested"),
    "deeper.json": (b"[" * 100_000, "nested"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_in_little_memory(name, tmp_path):
    content, words = REFUSED[name]
    (path := tmp_path / name).write_bytes(content)
    for traced in (False, True):  # The first time, modules are imported.
        if traced:
            tracemalloc.start()
        with pytest.raises(cf.InputError, match=words):
            cf.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_numbers_at_the_limits_are_read():
    assert rational("it", "1e-10000") * 10**10_000 == rational("it", "1e+0000000000") == 1
    assert rational("it", "0." + "0" * 99_997 + "1").numerator == 1

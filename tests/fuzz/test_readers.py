"""Garble every kind of file. Reading it, and using what was read, ends in a result or in one line of error."""

import io
import json
import tracemalloc
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import callfront as cf
from callfront.banks.learning.learned import Learned
from callfront.core.documents import json_text
from callfront.core.numbers import rational
from callfront.policies.policy import Call, Output
from tests.fuzz.mutation import EFFORT, JUNK, REMOVE, changed, garbled, mutated, paths, rounds

pytestmark = pytest.mark.filterwarnings("error")

STORED = Path(__file__).parents[1] / "stored" / "v1"
DOCUMENTS = sorted(path.name for path in STORED.glob("*.json") if not path.name.startswith(("certificate", "task")))
MARKET = "%%MatrixMarket matrix "
TEXTS = {
    "spaces.txt": "# over GF(5)\n1 0 4\n0 1 2\n",
    "table.csv": 'My code,,\na,b,c\n"1",0,1.0\n0,True,1\n\n',
    "digits.txt": "[7, 2, 4] linear code\n1011100\n0101110\n",
    "galois.txt": "GF([[1, 0, 2],\n    [0, 1, 3]], order=2^2)",
    "magma.txt": "[3, 2, 2] Linear Code over GF(2, 1)\nGenerator matrix:\n[1 0 1]\n[0 1 1]\n",
    "matlab.txt": "H = [1 0 1; 0 1 1];",
    "gap.txt": "[ [ Z(2)^0, 0*Z(2), Z(2^2) ],\n  [ 0*Z(2), Z(2)^0, Z(2^2)^2 ] ]",
    "checks.alist": "3 2\n2 2\n1 1 2\n2 2\n1 0\n2 0\n1 2\n1 3\n2 3\n",
    "entries.mtx": MARKET + "coordinate integer general\n2 3 3\n1 1 1\n2 2 4\n2 3 1\n",
    "powers.mtx": MARKET + "coordinate integer symmetric\n% Field: GF(8) PrimitiveP(x): x^3+x+1\n2 2 2\n1 1 0\n2 1 5\n",
    "vectors.mtx": MARKET + "array integer skew-symmetric\n% Field: GF(9) Format: VectorInt\n3 3\n1\n-1\n7\n",
    "pattern.mtx": MARKET + "coordinate pattern general\n2 3 2\n1 1\n2 3\n",
}
ENTRIES = np.array([[1, 0, 1, 0], [0, 1, 1, 1]])
HEADERS = [
    b"'<i8'",
    b"'|O'",
    b"'<f2'",
    b"'<c16'",
    b"'|V0'",
    b"'<U9'",
    b"'<M8[s]'",
    b"[('a','<i8',(9999999,))]",
    b"'>u8'",
]


@contextmanager
def survived(given):
    try:
        yield
    except cf.InputError as error:
        assert len(str(error).splitlines()) == 1 and len(str(error)) < 700, given
    except Exception as error:
        error.add_note(repr(given)[:3000])
        raise


def read(path, content, **options):
    """Load a file and put it to use. A few kilobytes may ask for the largest matrix allowed, and for no more."""
    path.write_bytes(content)
    found = None
    tracemalloc.start()
    try:
        with survived(content):
            found = cf.load(path, **options)
        assert tracemalloc.get_traced_memory()[1] < 300e6, content
    finally:
        tracemalloc.stop()
    with survived(content):
        repr(found)
        if callable(getattr(found, "start", None)):
            follow(found)
        if EFFORT > 1 and isinstance(found, cf.Bank | Learned):  # The solvers take too long to compile otherwise.
            cf.plan(found, calls=4, verifications=1, threads=1)
        if EFFORT > 1 and isinstance(found, cf.Oracle):
            cf.schedule(found, 3, threads=1, time_limit=1)
        if hasattr(found, "to_json") and np.prod(getattr(found, "shape", 1)) < 1000:
            json_text(found.to_json())
    return found


def follow(policy):
    for reply in (0, 1):
        stepper = policy.start(0)
        for _ in range(40):
            if not isinstance(stepper.step, Output):
                stepper.tell(reply if isinstance(stepper.step, Call) else False)


def saved(write, *arrays, **named):
    write(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


@pytest.mark.parametrize("name", TEXTS)
def test_matrix_text(name, tmp_path):
    assert read(tmp_path / name, TEXTS[name].encode()) is not None
    for draws in rounds(name, 150):
        read(tmp_path / name, garbled(TEXTS[name].encode(), draws), field=draws.choice([None, None, 2, 5, 8, 9]))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents(name, tmp_path):
    document = json.loads(content := (STORED / name).read_bytes())
    assert read(tmp_path / name, content) is not None
    for draws in rounds(name, 80):
        read(tmp_path / name, json.dumps(mutated(document, draws)).encode())
        read(tmp_path / name, garbled(content, draws))
    for path in paths(document, items=1):
        for junk in draws.sample([*JUNK, REMOVE], 8):
            read(tmp_path / name, json.dumps(changed(document, {path: junk})).encode())


def test_npy(tmp_path):
    for draws in rounds("npy", 300):
        content = saved(np.save, ENTRIES).replace(b"'<i8'", draws.choice(HEADERS[:1] * 9 + HEADERS))
        header = garbled(content[10:-64].rstrip(), draws)
        read(tmp_path / "a.npy", content[:8] + len(header).to_bytes(2, "little") + header + content[-64:])
        read(tmp_path / "a.npy", garbled(content, draws))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "css"])
def test_npz(layout, tmp_path):
    if layout == "css":
        content = saved(np.savez_compressed, hx=ENTRIES, hz=ENTRIES)
    else:
        content = saved(sparse.save_npz, sparse.coo_array(ENTRIES).asformat(layout))
    path, arrays = tmp_path / "a.npz", {key: array.tolist() for key, array in np.load(io.BytesIO(content)).items()}
    whole = read(path, content).to_json()
    for draws in rounds(layout, 80):
        # An archive has checksums, so one that is damaged and still read must be read right.
        found = read(path, garbled(content, draws))
        assert found is None or found.to_json() == whole
        parts = mutated(arrays | {"format": layout} if "format" in arrays else arrays, draws)
        repacked = b""
        with suppress(ValueError):  # Ragged lists make no array.
            repacked = saved(np.savez, **parts)
        read(path, repacked)


def test_numbers():
    for draws in rounds("numbers", 1000):
        text = garbled(draws.choice([b"0.125", b"-3/24", b"1e-3", b"1.5E+10", b".5"]), draws).decode(errors="replace")
        with survived(text):
            number = rational("it", text)
            assert max(number.numerator.bit_length(), number.denominator.bit_length()) < 40_000 + 4 * len(text)
            if "/" not in text and abs(number) < 1e300:
                assert float(number) == float(text.strip())


@pytest.mark.parametrize("name", ["policy-coin.json", "policy-linear.json", "policy-likelihood.json"])
def test_resume_logs(name, tmp_path):
    policy, log = cf.load(STORED / name), tmp_path / "log.jsonl"

    def resume(content):
        log.write_bytes(content)
        with survived(content):
            return json_text(policy.run(lambda _: 1, lambda response: response == (0, 0, 1, 1), log=log).to_json())

    resume(b"")
    content = log.read_bytes()
    lines = list(map(json.loads, content.splitlines()))
    for draws in rounds(name, 40):
        resume(garbled(content, draws))
        resume("".join(json.dumps(line) + "\n" for line in mutated(lines, draws)).encode())
    for path in paths(lines[:2]):
        for junk in (float("inf"), float("nan"), None, [[]]):
            resume("".join(json.dumps(line) + "\n" for line in changed(lines, {path: junk})).encode())
    resume(content + b"[" * 100_000 + b"\n")


def test_model_files(tmp_path):
    safetensors = pytest.importorskip("safetensors.numpy")
    from callfront.decoders.recipe import LEARNERS, Recipe
    from callfront.files.model import read_model

    bank, path = cf.load(STORED / "bank.json"), tmp_path / "model.safetensors"
    for draws in rounds("checkpoint", 200):
        recipe = Recipe.of(bank, draws.choice(LEARNERS)).to_json()
        about = {"format": "callfront-model", "version": 1, "bank": bank.to_json(), "recipe": recipe, "step": 3}
        whole, damaged = (
            safetensors.save({"model.a": np.ones((2, 2), np.float32)}, {"callfront": json.dumps(item)})
            for item in (about, mutated(about, draws))
        )
        path.write_bytes(whole)
        assert read_model(path).step == 3
        for content in (damaged, garbled(whole, draws)):
            path.write_bytes(content)
            with survived(content):
                read_model(path)

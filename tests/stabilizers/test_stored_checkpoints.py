"""Checkpoints that a release wrote for its searches of stabilizer codes still resume."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import callfront as cf

SQUARES = np.isin(np.arange(29), np.arange(1, 29) ** 2 % 29)
PALEY = np.hstack((np.eye(29, dtype=int), [np.roll(SQUARES, shift) for shift in range(29)]))  # [[29, 0, 11]]
FIVE_QUDITS = [[*np.roll([1, 0, 0, 16, 0], shift), *np.roll([0, 1, 16, 0, 0], shift)] for shift in range(4)]
CODES = {"qubit-sets": (PALEY, 2, 11), "supports": (FIVE_QUDITS, 17, 3)}


@pytest.mark.parametrize("name", CODES)
def test_a_stored_checkpoint_resumes(name, tmp_path):
    rows, field, d = CODES[name]
    saved = shutil.copy(Path(__file__).parents[1] / "stored" / "v1" / f"{name}.checkpoint", tmp_path)
    assert cf.distance(symplectic=rows, field=field, checkpoint=saved, threads=1).distance == d

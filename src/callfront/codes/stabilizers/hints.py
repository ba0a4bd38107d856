"""Turn the proof for a stabilizer code's sides, or for its encoding, into hints for the code's own certificate."""

import numpy as np

from callfront.codes.hints import symmetry_hint
from callfront.codes.stabilizers.encodings import Encoding
from callfront.core.results import Json


def css_hints(proof: Json, length: int) -> Json:
    errors = {"x": [1] * length + [0] * length, "z": [0] * length + [1] * length}
    hints = {side: {key: proof[side][key] for key in proof[side] if key != "states"} for side in "xz"}
    return {"split": {side: {"errors": errors[side]} | hints[side] for side in "xz"}}


def encoded_hints(proof: Json, encoding: Encoding) -> Json:
    generators, (blocks, n) = [np.array(one) for one in proof["only"].get("symmetries", [])], encoding.x.shape
    if blocks > 2:
        return symmetry_hint(generators) if blocks == 3 and encoding.scale == 1 else {}
    # The two blocks of columns are the two sides. A symmetry may keep them apart, or exchange them.
    apart = [one for one in generators if (one[:n] < n).all()]
    exchanging = [one for one in generators if (one[:n] >= n).all()]
    apart += [one[exchanging[0]] for one in exchanging]  # Two exchanges in a row keep the sides apart.
    x, z = ({"errors": np.r_[encoding.x[side], encoding.z[side]].tolist()} for side in range(2))
    x |= symmetry_hint([one[:n] for one in apart])
    z |= {"mirror": (exchanging[0][:n] - n).tolist()} if exchanging else symmetry_hint([one[n:] - n for one in apart])
    return {"split": {"x": x, "z": z}}

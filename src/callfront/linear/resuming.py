"""What a checkpoint keeps of a staircase, in terms that do not depend on how it was searched."""

from typing import Any, ClassVar

import numpy as np

from callfront.linear.staircase import Staircase


class Proved:
    """Witnesses in the user's numbering, and refutations as certificates hold them. Every release reads these."""

    REVISION: ClassVar[int] = 1

    def __init__(self, stairs: Staircase, methods: dict[str, None]) -> None:
        self._stairs, self._methods = stairs, methods

    def saved(self) -> Any:
        stairs = self._stairs
        refutations = [list(refutation) for refutation in stairs.refutations]
        return {"witnesses": stairs.improvements, "refutations": refutations, "methods": list(self._methods)}

    def restore(self, saved: Any) -> None:
        stairs = self._stairs
        places = {source: place for place, source in enumerate(stairs.pair.kept.tolist())}
        for witness in saved["witnesses"]:  # What each resolves is worked out again.
            stairs.record(np.array([places[source] for source in witness], np.int64))
        for refutation in saved["refutations"]:
            stairs.refute(*refutation)
        if any(least > most for least, most in zip(stairs.least, stairs.most, strict=True)):
            raise ValueError("a refutation contradicts a witness")
        self._methods.update(dict.fromkeys(saved["methods"]))

"""Guess the parts of an error model whose proof offers none. Any guess is sound, and decides only the time taken."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from callfront.certify.algebra import Array
from callfront.certify.columns import Columns
from callfront.certify.findings import Findings


def own_bases(columns: Columns, findings: Findings) -> Array:
    """Which detectors seem to be of the basis of some observable.

    From the lightest up, an error joins the groups of its detectors, unless its piece in each group is an error too, as
    a Y error is an X error and a Z error.
    """
    targets = columns.syndromes.targets.tolist()
    errors = [tuple(targets[start:end]) for start, end in findings.each(pairwise(columns.syndromes.starts.tolist()))]
    known, groups = set(errors), list(range(columns.detectors))
    members = [[detector] for detector in groups]
    for error in findings.each(sorted(known, key=len)):
        pieces = defaultdict(list)
        for detector in error:
            pieces[groups[detector]].append(detector)
        if len(pieces) > 1 and not known.issuperset(map(tuple, pieces.values())):
            *smaller, largest = sorted(pieces, key=lambda group: len(members[group]))
            for detector in (detector for group in smaller for detector in members[group]):
                groups[detector] = largest
                members[largest].append(detector)
    flipping = np.unique(columns.owners[columns.targets >= columns.detectors]).tolist()
    touched = ({groups[detector] for detector in errors[error]} for error in findings.each(flipping))
    return np.isin(groups, [min(some) for some in touched if len(some) == 1])

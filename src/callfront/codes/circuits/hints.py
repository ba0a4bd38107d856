"""The reductions and symmetries of an error model, as a certificate offers them to the checker."""

import numpy as np

from callfront.codes.circuits.columns import Columns
from callfront.codes.circuits.model import ErrorModel
from callfront.codes.circuits.reductions import basis_components, time_classes
from callfront.codes.circuits.solver import MOST_ENTRIES, SHORTEST_TURN
from callfront.codes.hints import symmetry_hint
from callfront.core.fields import field_of
from callfront.core.results import Json
from callfront.linear.algebra import basis, beyond

_MOST_EDGES, _MOST_PARTS = 300_000, 64


def model_hints(model: ErrorModel, distinct: Columns, work: float, collapsed: bool, counted: bool) -> Json:
    """`distinct` are the model's merged columns. Symmetries are sought only after enough `work`, or for a count."""
    labels = model.labels[np.unique(model.columns.targets)]  # Merging drops the targets that nothing flips.
    components, worthwhile = basis_components(distinct), work > SHORTEST_TURN
    if not components.any() and not collapsed:
        return _symmetries(distinct) if worthwhile or counted else {}
    parts, wanted = [], np.unique(components[distinct.detectors :])
    for group in np.array_split(wanted, min(len(wanted), _MOST_PARTS)):
        kept = np.isin(components, group)
        detectors, observables = np.split(labels[kept], [kept[: distinct.detectors].sum()])
        parts.append({"detectors": detectors.tolist(), "observables": observables.tolist()})
        if worthwhile or collapsed:
            image = np.where(kept, np.cumsum(kept) - 1, -1)
            columns = distinct.mapped(image, len(detectors), len(observables)).merged()[0]
            if worthwhile:
                parts[-1] |= _symmetries(columns)
            if collapsed:
                parts[-1]["classes"] = time_classes(columns)[: len(detectors)].tolist()
    return {"parts": parts} | (_symmetries(distinct) if counted else {})


def _symmetries(columns: Columns) -> Json:
    """Those automorphisms of the Tanner graph that also preserve the span of the detectors and observables."""
    n, field = columns.length, field_of(2)
    if len(columns.targets) > _MOST_EDGES or n * columns.height > MOST_ENTRIES or columns.degrees().max() <= 2:
        return {}
    generators = columns.automorphisms()
    if not generators:
        return {}
    rows = np.concatenate(columns.dense())
    span, observables = basis(rows, field), rows[columns.detectors :]
    return symmetry_hint([one for one in generators if not len(beyond(span, observables[:, one], field)[0])])

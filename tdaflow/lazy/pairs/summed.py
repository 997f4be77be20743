"""One matrix in memory, as an estimator takes it."""

import math

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.jit import Floats
from tdaflow.distances.base import Measure
from tdaflow.lazy.chunking import SHORTEST_TASK
from tdaflow.lazy.diagrams import Diagrams
from tdaflow.lazy.pairs.matrix import pairwise
from tdaflow.lazy.pairs.sizing import Workload, total_cost
from tdaflow.lazy.pairs.tiles import Formula


def summed_matrix(diagrams: Diagrams, measure: Measure, against: Diagrams | None = None) -> Floats:
    """The computed matrix along the first dimension, added up over all the others."""
    sides = [diagrams] if against is None else [diagrams, against]
    is_small = all(side.size and side.is_small for side in sides)
    if is_small and (tile := _at_once(measure, *sides)) is not None:
        return tile
    matrices = pairwise(diagrams, measure, against, diagrams.dims[0]).data
    others = tuple(range(matrices.ndim - 2))
    return (matrices.sum(others) if others else matrices).compute()


def _at_once(measure: Measure, rows: Diagrams, columns: Diagrams | None = None) -> Floats | None:
    """The matrix as one tile, if the sides pair up as they are and Dask would only slow it."""
    each, terms = math.prod(rows.shape[1:]), measure.terms()
    if columns is not None and columns.row_layout() != rows.row_layout():
        return None
    if terms:
        homology = rows["homology"].values.tolist() if rows.dims[1:] == ("homology",) else []
        if any(term.homology not in homology for term in terms):
            return None
        formula, entries = Formula.of(measure), [homology.index(term.homology) for term in terms]
    else:
        formula, entries = Formula((measure,) * each, (1.0,) * each, ()), list(range(each))
    cost = total_cost(measure, max(rows.mean_bars, 0 if columns is None else columns.mean_bars))
    width = None if columns is None else len(columns)
    if Workload(cost, len(rows), width, 1 if terms else each).seconds > SHORTEST_TASK:
        return None

    def operand(side: Diagrams) -> tuple[Bars, ...]:
        bars = side.to_bars()
        return tuple(
            bars.take(np.arange(i, len(bars), each)) if each > 1 else bars for i in entries
        )

    against = None if columns is None else operand(columns)
    return formula.tile(np.dtype(np.float64), operand(rows), against)

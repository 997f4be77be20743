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


def summed_matrix(diagrams: Diagrams, measure: Measure, against: Diagrams | None = None) -> Floats:
    """The computed matrix along the first dimension, added up over all the others."""
    sides = [diagrams] if against is None else [diagrams, against]
    is_small = all(side.size and side.is_small for side in sides)
    if is_small and (tile := _at_once(measure, sides)) is not None:
        return tile
    matrices = pairwise(diagrams, measure, against, diagrams.dims[0]).data
    others = tuple(range(matrices.ndim - 2))
    return (matrices.sum(others) if others else matrices).compute()


def _at_once(measure: Measure, sides: list[Diagrams]) -> Floats | None:
    """The matrix without Dask, if that is quicker and the sides pair up as they are."""
    rows, columns = sides[0], sides[-1]
    each, terms = math.prod(rows.shape[1:]), measure.terms()
    if rows.row_layout() != columns.row_layout():
        return None
    cost = total_cost(measure, (rows.mean_bars + columns.mean_bars) / 2)
    if Workload(cost, len(rows), len(columns), 1 if terms else each).seconds > SHORTEST_TASK:
        return None
    parts = [(entry, 1.0, measure) for entry in range(each)]
    if terms:
        homology = rows["homology"].values.tolist() if rows.dims[1:] == ("homology",) else []
        if any(term.homology not in homology for term in terms):
            return None
        parts = [(homology.index(at), weight, term) for at, weight, term in terms]
    blocks = [side.to_bars() for side in sides]
    tiles = (
        weight * term.of_bars(*(_every(each, entry, bars) for bars in blocks))  # type: ignore[arg-type]
        for entry, weight, term in parts
    )
    return sum(tiles, next(tiles))


def _every(step: int, first: int, bars: Bars) -> Bars:
    return bars if step == 1 else bars.take(np.arange(first, len(bars), step))

"""The way to gudhi, which computes what our own loops do not, and back."""

import math
from collections.abc import Iterable, Sequence
from importlib import import_module
from itertools import chain
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tdaflow.core.bars import Bars
from tdaflow.core.errors import TdaflowError
from tdaflow.core.jit import Floats, Ints

_NO_BARS = np.empty((0, 2))
_importing = Lock()


def gudhi(user: str, module: str = "gudhi") -> ModuleType:
    """One of gudhi's modules. The error for a missing one names its ``user``."""
    try:
        with _importing:  # Threads that import a package at once can see it half made.
            return import_module(module)
    except ImportError as error:
        raise TdaflowError(
            f"{user} needs gudhi, which cannot be imported ({error}). "
            "Install it with pip, or on Linux for Arm from conda-forge."
        ) from error


def as_coo(size: int, rows: ArrayLike, columns: ArrayLike, values: Floats) -> Any:
    """A graph as gudhi takes it, with each edge once. An edge of value zero stays."""
    from scipy.sparse import coo_matrix

    return coo_matrix((values, (rows, columns)), (size, size))


def collapsed(graph: Any) -> Any:
    """A graph whose clique complex has the same diagrams, and far fewer cliques."""
    module = gudhi("Homology above H1", "gudhi.flag_filtration.edge_collapse")
    return module.reduce_graph(graph) if graph.nnz else graph


def subsets(sizes: Ints, k: int) -> float:
    """How many subsets of k members there are in all, of sets with these sizes."""
    return float(math.prod(((sizes - i) / (i + 1) for i in range(k)), start=sizes >= k).sum())


def collected(results: Iterable[Sequence[Floats]]) -> Bars:
    """gudhi's diagrams of each item as one block, without the bars of length zero."""
    diagrams = list(chain.from_iterable(results))
    points = np.concatenate([_NO_BARS, *diagrams], axis=None)
    bars = Bars.from_counts(points, list(map(len, diagrams)))
    return bars.without((bars.births >= bars.deaths).nonzero()[0])

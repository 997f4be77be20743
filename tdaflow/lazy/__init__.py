"""Diagrams and the verbs: the code that builds Dask graphs."""

from tdaflow.lazy.collection import Collection
from tdaflow.lazy.describe import describe
from tdaflow.lazy.diagrams import Diagrams, concat
from tdaflow.lazy.fit import fit
from tdaflow.lazy.graphs import GraphCollection
from tdaflow.lazy.pairs import (
    distance_to_previous,
    distance_to_reference,
    estimate_matrix,
    nearest,
    pairwise,
)
from tdaflow.lazy.persistence import persistence
from tdaflow.lazy.prepare import Difference, Log, Preparation, prepare
from tdaflow.lazy.resample import Resample
from tdaflow.lazy.spacing import Gaps, gaps
from tdaflow.lazy.standardise import Standardise, Standardize
from tdaflow.lazy.windows import Windows, windows

__all__ = [
    "Collection",
    "Diagrams",
    "Difference",
    "Gaps",
    "GraphCollection",
    "Log",
    "Preparation",
    "Resample",
    "Standardise",
    "Standardize",
    "Windows",
    "concat",
    "describe",
    "distance_to_previous",
    "distance_to_reference",
    "estimate_matrix",
    "fit",
    "gaps",
    "nearest",
    "pairwise",
    "persistence",
    "prepare",
    "windows",
]

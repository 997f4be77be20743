"""The verb that learns a spec's unset fields, block by block."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import DiagramSpec
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Ints
from tdaflow.core.spec import Spec
from tdaflow.core.training import Training, Visitor
from tdaflow.filtrations.geometric import CloudFiltration
from tdaflow.filtrations.takens import Takens
from tdaflow.kernels import KernelSum
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.classes import given_labels
from tdaflow.lazy.diagrams import Diagrams, as_diagrams
from tdaflow.lazy.resources import task_limits
from tdaflow.lazy.stretches import stretches
from tdaflow.lazy.tasks import visit_chunks
from tdaflow.vectors.base import chosen


def fit(spec: Any, diagrams: Any, labels: Any = None) -> Any:
    """A new spec, with the fields that were left unset learned from these diagrams or series.

    Fitting may pass over the diagrams a few times, so save or compute costly ones first.

    Parameters
    ----------
    spec
        A descriptor or measure, `Takens` or a filtration that embeds with it, or a mapping
        from names to these. A spec with nothing to learn comes back as it is.
    diagrams
        `Diagrams`, or a list of ``(n, 2)`` arrays. They need not fit in memory. An embedding
        learns from windows, a series, or a list or collection of series instead, and reads
        only a bounded part of them.
    labels
        For specs that learn from classes: the name of a coordinate, or one label for each
        entry of the first dimension.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.fit(tda.TotalPersistence(), [[(0, 10), (2, float("inf"))]])
    TotalPersistence(essential=11.0)
    """
    if isinstance(spec, Mapping):
        return {name: fit(Spec.from_dict(each), diagrams, labels) for name, each in spec.items()}
    spec = Spec.from_dict(spec)
    if isinstance(spec, CloudFiltration) and spec.unset():
        return spec.replace(embedding=fit(spec.embedding, diagrams))
    if isinstance(spec, Takens) and spec.unset():
        return spec.fitted(*stretches(diagrams))
    if not isinstance(spec, DiagramSpec):
        return spec
    diagrams = chosen(as_diagrams(diagrams), getattr(spec, "homology", None))
    if isinstance(spec, KernelSum):  # Each dimension of homology has a scale of its own.
        kernels = {k: fit(each, chosen(diagrams, (k,)), labels) for k, _, each in spec.terms()}
        return spec.replace(kernels=kernels)
    seen = training(diagrams, labels)
    if spec.unset() and not (diagrams.size and any(seen.map(_has_any))):
        raise InputError(
            f"{type(spec).__name__} cannot learn its {' or '.join(spec.unset())}: there is no "
            "diagram, or all are missing. Check the selection that it is fitted on."
        )
    return spec.fitted(seen)


def _has_any(bars: Bars, _: Ints) -> bool:
    return not bars.missing.all()


def training(diagrams: Diagrams, labels: Any = None) -> Training:
    """The diagrams as a spec visits them, numbered in C order."""
    classes = _spread(labels, diagrams)
    if diagrams.is_small:
        return replace(Training.of(diagrams.to_bars(), classes), finite=diagrams.finite)
    blocks = diagrams.blocks()

    def visit_all(visit: Visitor[Any]) -> list[Any]:
        return visit_chunks("fit", _visit, blocks, visit, blocks.shape)

    return Training(visit_all, diagrams.size, classes, diagrams.finite)


def _visit(
    block: Block, region: tuple[slice, ...], visit: Visitor[Any], shape: tuple[int, ...]
) -> Any:
    positions = np.ravel(np.ravel_multi_index(np.ogrid[region], shape) if shape else 0)
    with task_limits():
        return visit(block.bars, positions)


def _spread(labels: Any, diagrams: Diagrams) -> NDArray[Any] | None:
    """The label of each diagram."""
    if labels is None:
        return None
    labels = given_labels(diagrams, labels)
    if absent := int(np.sum(pd.isna(labels.values))):
        raise InputError(
            f"{absent:,} of the labels are missing. Select the diagrams that have one."
        )
    return xr.Variable(labels.dims, labels.values).set_dims(diagrams.sizes).values.ravel()

"""The verb that maps descriptors over diagrams."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, overload

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from tdaflow.core.errors import InputError, SpecError
from tdaflow.core.jit import Bools, Floats
from tdaflow.core.memory import require_memory
from tdaflow.lazy import chunking
from tdaflow.lazy.blocks import Block
from tdaflow.lazy.diagrams import Diagrams, as_diagrams
from tdaflow.lazy.labels import Labels, labelled
from tdaflow.lazy.resources import task_limits, warn_client
from tdaflow.lazy.tasks import Index, chunk_of, computed_chunks, from_tasks
from tdaflow.vectors.base import Descriptor, chosen

Axes = dict[str, NDArray[Any]]


@overload
def describe(diagrams: Any, spec: Descriptor) -> xr.DataArray: ...
@overload
def describe(diagrams: Any, spec: Mapping[str, Descriptor]) -> xr.Dataset: ...
def describe(diagrams: Any, spec: Any) -> xr.DataArray | xr.Dataset:
    """Lazy descriptors of every diagram, with NaN for a missing one.

    Parameters
    ----------
    diagrams
        `Diagrams`, or a list of ``(n, 2)`` arrays.
    spec
        One descriptor, for a DataArray. Or a mapping from names to descriptors, for a Dataset
        that reads the diagrams once. There, a descriptor is NaN in the homology that only others
        choose, and an axis that two label differently gets each one's name as a prefix.

    Examples
    --------
    >>> import tdaflow as tda
    >>> tda.describe([[(0, 1), (1, 3)], [], None], tda.TotalPersistence()).values
    array([ 3.,  0., nan])
    """
    diagrams = as_diagrams(diagrams)
    variables, labels = _together(diagrams, named_descriptors(spec))
    if not isinstance(spec, Mapping):
        ((name, (dims, values, attrs)),) = variables.items()
        return labelled(values, dims, labels.coords, attrs, name)
    for name in variables:
        if name in labels or name in diagrams.dims:
            raise SpecError(f"{name!r} is the name of a coordinate. Name the descriptor otherwise.")
    return xr.Dataset(variables, labels.coords, diagrams.attrs)


def named_descriptors(spec: Any) -> dict[str, Descriptor]:
    """One descriptor under its own name, or a mapping of them, checked."""
    if not isinstance(spec, Mapping):
        spec = Descriptor.from_dict(spec)
        return {spec.yaml_name: spec}
    if not spec:
        raise SpecError("There is no descriptor to compute. Give at least one name and spec.")
    return {name: Descriptor.from_dict(each) for name, each in spec.items()}


def feature_rows(diagrams: Diagrams, specs: Iterable[Descriptor]) -> Floats:
    """What `describe` would give, computed, with a row for each entry of the first dimension.

    Each descriptor has only the homology that it chose. Nothing is checked.
    """
    evaluations = [_Evaluation.of(spec, diagrams) for spec in specs]
    if diagrams.is_small:
        return _rows(Block(diagrams.to_bars(), diagrams.shape), evaluations)
    blocks = _bounded(diagrams, evaluations, diagrams.dims[1:]).blocks()

    def call(index: Index) -> tuple[Any, ...]:
        return _limited, _rows, chunk_of(blocks, index), evaluations

    return np.concatenate(computed_chunks(from_tasks("features", call, blocks.chunks, [blocks])))


class _Evaluation(NamedTuple):
    """A descriptor as a function of a block, which holds all the homology if it chooses some."""

    spec: Descriptor
    axis: int | None
    """The axis of homology, if the descriptor leaves out or joins its entries."""
    positions: list[int]
    """The entries that it takes."""
    dimensions: list[int]
    """Their dimensions of homology."""

    @classmethod
    def of(cls, spec: Descriptor, diagrams: Diagrams) -> "_Evaluation":
        if spec.homology is None and not spec.joins_homology:
            return cls(spec, None, [], [])
        along, labels = diagrams.find_label("homology") or ((), np.array(0))
        present = labels.ravel().tolist()
        positions = [i for i, k in enumerate(present) if k in (spec.homology or present)]
        is_cut = along and (spec.joins_homology or len(positions) < len(present))
        axis = diagrams.dims.index(along[0]) if is_cut else None
        return cls(spec, axis, positions, [present[i] for i in positions])

    def __call__(self, block: Block) -> Floats:
        """Values along the block's axes, less that of joined homology, and then the result's."""
        if self.axis is not None:
            order = block.positions().take(self.positions, self.axis)
            block = block.at(np.moveaxis(order, self.axis, -1) if self.joins else order)
        values = self.spec.of_bars(block.bars, self.dimensions, warn_client)
        return values.reshape((block.shape[:-1] if self.joins else block.shape) + values.shape[1:])

    @property
    def joins(self) -> bool:
        """Whether the axis of homology is gone from the result."""
        return self.axis is not None and self.spec.joins_homology


def _together(diagrams: Diagrams, specs: Mapping[str, Descriptor]) -> tuple[dict[str, Any], Labels]:
    """Each descriptor's dimensions, values and attributes, from one set of blocks; and labels."""
    diagrams = _selected(diagrams, specs.values())
    evaluations = {name: _Evaluation.of(spec, diagrams) for name, spec in specs.items()}
    cutting = [each for each in evaluations.values() if each.axis is not None]
    blocks = _bounded(diagrams, evaluations.values(), ["homology"] if cutting else []).blocks()

    # The result has the homology that some descriptor keeps.
    labels, shown = diagrams.copy_labels(), []
    keeping = [each for each in evaluations.values() if not each.joins]
    if cutting and not keeping:
        labels = Labels(labels.coords.to_dataset().drop_dims("homology").coords)
    elif cutting:
        shown = list(range(diagrams.sizes["homology"]))
        if all(each.axis is not None for each in keeping):
            shown = sorted({position for each in keeping for position in each.positions})
            labels = Labels(labels.coords.to_dataset().isel(homology=shown).coords)

    variables, all_axes = {}, _distinct_axes(specs)
    for name, each in evaluations.items():
        axes = all_axes[name]
        _require_free(axes, each.spec, diagrams)
        labels = labels.plus({axis: ((axis,), values) for axis, values in axes.items()})
        dims = [dim for dim in diagrams.dims if not (each.joins and dim == "homology")]
        notes = {"descriptor": json.dumps(each.spec.to_dict()), "axes": json.dumps(list(axes))}
        variables[name] = (*dims, *axes), _mapped(each, blocks, shown), diagrams.attrs | notes
    return variables, labels


def _selected(diagrams: Diagrams, specs: Collection[Descriptor]) -> Diagrams:
    """Check the descriptors. Homology that is stacked is chosen here, and otherwise by tasks."""
    for spec in specs:
        spec.require_fitted()
        if spec.homology is not None or spec.joins_homology:
            spec.select(diagrams.coords.to_dataset())
    along, _ = diagrams.find_label("homology") or ((), None)
    if along in ((), ("homology",)):
        return diagrams
    if len(choices := {spec.homology for spec in specs}) > 1:
        raise InputError(
            "Descriptors choose different homology, but these diagrams have it stacked with "
            "something else. Describe them before stacking."
        )
    return chosen(diagrams, choices.pop())


def _require_free(axes: Axes, spec: Descriptor, diagrams: Diagrams) -> None:
    for axis in axes:
        if axis in diagrams.dims or diagrams.find_label(axis):
            raise InputError(
                f"{type(spec).__name__} adds the axis {axis!r}, which the diagrams have already. "
                f"Rename theirs with .rename({axis}=...)."
            )


def _mapped(evaluation: _Evaluation, blocks: da.Array, shown: list[int]) -> da.Array:
    """The lazy values. If it cuts homology, they have the entries at the ``shown`` positions."""
    axis, chunks, slots = evaluation.axis, list(blocks.chunks), None
    if axis is not None and evaluation.joins:
        del chunks[axis]
    elif axis is not None:
        chunks[axis], slots = (len(shown),), np.isin(shown, evaluation.positions)

    def call(index: Index) -> tuple[Any, ...]:
        at = index[: len(chunks)]
        at = (*at[:axis], 0, *at[axis:]) if evaluation.joins else at
        return _limited, _padded, chunk_of(blocks, at), evaluation, slots

    added = [(length,) for length in evaluation.spec.result_shape()]
    return from_tasks(evaluation.spec.yaml_name, call, [*chunks, *added], [blocks], np.float64)


def _padded(block: Block, evaluation: _Evaluation, slots: Bools | None) -> Floats:
    """The values in these slots of the axis of homology, with NaN in the others."""
    values, axis = evaluation(block), evaluation.axis
    if slots is None or axis is None or slots.all():
        return values
    padded = np.full((*values.shape[:axis], len(slots), *values.shape[axis + 1 :]), np.nan)
    padded.swapaxes(0, axis)[slots] = values.swapaxes(0, axis)
    return padded


def _rows(block: Block, evaluations: list[_Evaluation]) -> Floats:
    parts = [evaluate(block) for evaluate in evaluations]
    parts = [part.reshape(len(part), math.prod(part.shape[1:])) for part in parts]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _limited(function: Callable[..., Floats], *arguments: Any) -> Floats:
    with task_limits():
        return function(*arguments)


def _bounded(
    diagrams: Diagrams, evaluations: Iterable[_Evaluation], whole: Sequence[Hashable]
) -> Diagrams:
    """The diagrams in blocks whose results stay small, and that hold all of some dimensions."""
    nbytes = 1
    for spec, *_ in evaluations:
        nbytes += (size := 8 * math.prod(spec.result_shape()))
        require_memory(size, f"One result of {type(spec).__name__}", "Make it smaller.")
    row = math.prod(diagrams.sizes[dim] for dim in whole)
    capacity = max(1, 2 * chunking.BLOCK_BYTES // (nbytes * max(1, row)))
    chunks = dict(zip(diagrams.dims, diagrams.usual_chunks(), strict=True))
    free = {dim: sizes for dim, sizes in chunks.items() if dim not in whole}
    most = chunking.block_shape([max(sizes) for sizes in free.values()], capacity)
    split = {
        dim: tuple(n for size in sizes for n in chunking.cut(size, length))
        for (dim, sizes), length in zip(free.items(), most, strict=True)
    }
    return diagrams.chunk(split | {dim: (diagrams.sizes[dim],) for dim in whole})


def _distinct_axes(specs: Mapping[str, Descriptor]) -> dict[str, Axes]:
    """Each descriptor's axes, with its name before those that another one labels differently."""
    axes = {name: spec.axes() for name, spec in specs.items()}
    versions = defaultdict(set)
    for own in axes.values():
        for axis, labels in own.items():
            versions[axis].add(tuple(labels))
    return {
        name: {f"{name}_{axis}" if len(versions[axis]) > 1 else axis: own[axis] for axis in own}
        for name, own in axes.items()
    }

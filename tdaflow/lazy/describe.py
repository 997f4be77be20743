"""The verb that maps descriptors over diagrams."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, overload

import xarray as xr
from numpy.typing import NDArray

from tdaflow.core.errors import InputError, SpecError
from tdaflow.lazy.diagrams import Diagrams, as_diagrams
from tdaflow.lazy.evaluation import Evaluation, bounded, mapped
from tdaflow.lazy.labels import Labels, labelled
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


def _together(diagrams: Diagrams, specs: Mapping[str, Descriptor]) -> tuple[dict[str, Any], Labels]:
    """Each descriptor's dimensions, values and attributes, from one set of blocks; and labels."""
    diagrams = _selected(diagrams, specs.values())
    evaluations = {name: Evaluation.of(spec, diagrams) for name, spec in specs.items()}
    cutting = [each for each in evaluations.values() if each.axis is not None]
    blocks = bounded(diagrams, evaluations.values(), ["homology"] if cutting else []).blocks()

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
        variables[name] = (*dims, *axes), mapped(each, blocks, shown), diagrams.attrs | notes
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

"""Every method with its inputs, and how each interface calls a method of its kind."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import tdaflow as tda
from benchmarks.sweep import inputs
from tdaflow.core.spec import registry
from tdaflow.sklearn import Kernel, Persistence, Vectoriser


class Method(NamedTuple):
    spec: tda.Spec
    source: Callable[[str], inputs.Items] = inputs.diagrams
    target: float = 2
    """Less for work that we hand to the peer."""

    def fitted(self, items):
        """The spec, with what it leaves unset learned from a thousand items."""
        if isinstance(self.spec, tda.Filtration):
            return self.spec
        labels = [0, 1] * 500 if isinstance(self.spec, tda.WkpiKernel) else None
        return tda.fit(self.spec, items.resized(1000).lazy, labels)


def methods():
    """Each built-in method by name, with its default parameters where it has them."""
    takens, scale_space = tda.Takens(3, 8), tda.ScaleSpaceKernel()
    particular = [
        Method(tda.Rips(embedding=takens), inputs.series),
        Method(tda.DtmRips(embedding=takens), inputs.series),
        Method(tda.Alpha(embedding=takens), inputs.series, 0.9),
        Method(tda.Sublevel(), inputs.series),
        Method(tda.Cubical(), inputs.images),
        Method(tda.CorrelationNetwork(), inputs.sensors),
        Method(tda.GraphFiltration(), inputs.graphs),
        Method(tda.GraphRips(), inputs.graphs),
        Method(tda.EulerCurve(), inputs.diagram_pairs),
        Method(tda.KernelSum({0: scale_space, 1: scale_space}), inputs.diagram_pairs),
        Method(tda.KernelDistance(scale_space)),
        Method(tda.ExponentialKernel(tda.BettiDistance())),
        Method(tda.LinearKernel(tda.Landscape())),
        Method(tda.GaussianKernel(tda.Landscape())),
    ]
    known = {method.spec.yaml_name: method for method in particular}
    return {
        name: known.get(name) or Method(cls())
        for kind in (tda.Filtration, tda.Descriptor, tda.Distance, tda.Kernel)
        for name, cls in registry(kind).items()
        if cls.__module__.startswith("tdaflow.")
    }


def lazily(spec, items, against=None):
    """The job of building the lazy result, from data that is in its lazy form already."""
    if isinstance(spec, tda.Measure):
        return partial(tda.pairwise, items.lazy, spec, against and against.lazy)
    return partial(
        tda.persistence if isinstance(spec, tda.Filtration) else tda.describe, items.lazy, spec
    )


def through_xarray(spec, items, against=None):
    build = lazily(spec, items, against)
    return lambda: build().compute()


def through_numpy(spec, items, against=None):
    return partial(spec, items.arrays, *([against.arrays] if against else []))


def through_sklearn(spec, items, against=None):
    if isinstance(spec, tda.Measure):
        if against is None:
            return partial(Kernel(spec).fit_transform, items.arrays)
        return partial(Kernel(spec).fit(against.arrays).transform, items.arrays)
    adapter = Persistence if isinstance(spec, tda.Filtration) else Vectoriser
    return partial(adapter(spec).fit(items.arrays[:10]).transform, items.arrays)


def step(spec):
    """A pipeline step's verb and its settings."""
    if isinstance(spec, tda.Filtration):
        return "persistence", {"filtration": spec.to_dict()}
    if isinstance(spec, tda.Measure):
        return "pairwise", {"measure": spec.to_dict()}
    return "describe", {"descriptors": {"values": spec.to_dict()}}

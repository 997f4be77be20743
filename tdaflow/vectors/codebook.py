"""What descriptors share that compare bars with centres learned from a sample."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator
from threadpoolctl import threadpool_limits

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import derived
from tdaflow.core.jit import Floats
from tdaflow.core.model import Finite, Span
from tdaflow.core.training import Training
from tdaflow.vectors.base import Size
from tdaflow.vectors.ranges import Ranged, learned_box, outside_box


class Codebook(Ranged):
    """One number for each of some centres in the plane."""

    size: Size = 16
    """The number of centres. Given ``centres``, it is their number."""
    centres: Annotated[tuple[tuple[Finite, Finite], ...], Field(min_length=1)] | None = None
    """The centres. `fit` finds them in a sample of the bars."""
    sample: Size = Field(default=10_000, kw_only=True)
    """About how many bars `fit` draws."""
    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = Field(default=0, kw_only=True)
    """Decides the sample, and where the search for centres starts."""
    seen: tuple[Span, Span] | None = Field(default=None, kw_only=True)
    """The ranges of births and of lifetimes in which `fit` looked for centres."""

    learns = ranges = ("centres",)

    @model_validator(mode="before")
    @classmethod
    def _size_of_centres(cls, fields: Any) -> Any:
        if isinstance(fields, Mapping) and isinstance(fields.get("centres"), list | tuple):
            return {"size": len(fields["centres"]) or 1, **fields}
        return fields

    @model_validator(mode="after")
    def _as_many_centres_as_size(self) -> Self:
        if self.centres is not None and len(self.centres) != self.size:
            raise ValueError(
                f"size is {self.size}, but there are {len(self.centres)} centres. "
                "Leave out one of the two"
            )
        return self

    @derived
    def positions(self) -> Floats:
        """The centres, as an array."""
        return np.array(self.centres)

    def fitted(self, training: Training) -> Self:
        spec = super().fitted(training)
        if self.centres is not None:
            return spec
        box = learned_box(training.through(spec.admit))
        return spec.replace(seen=(box["births"], box["lifetimes"]))

    def share_outside(self, bars: Bars) -> Floats:
        if self.seen is None:
            return np.zeros(len(bars))
        return outside_box(bars.points, bars.offsets, *self.seen)

    def cluster(self, points: Floats) -> Floats:
        """The k-means centres in order. With too few distinct points, the last one repeats."""
        from sklearn.cluster import KMeans

        points = points if len(points) else np.array([(0.0, 1.0)])
        centres, copies = np.unique(points, axis=0, return_counts=True)
        if len(centres) > self.size:
            model = KMeans(self.size, n_init=3, random_state=self.seed)
            centres = np.unique(fit_model(model, centres, copies).cluster_centers_, axis=0)
        return centres[np.minimum(np.arange(self.size), len(centres) - 1)]


def fit_model(model: Any, points: Floats, copies: Any = None) -> Any:
    """Fit a scikit-learn model so that the result does not depend on the number of cores."""
    from sklearn.exceptions import ConvergenceWarning

    # A codebook that has not quite settled serves as well as one that has.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(points) if copies is None else model.fit(points, sample_weight=copies)

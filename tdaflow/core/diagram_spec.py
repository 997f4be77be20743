"""What descriptors and measures share: the rule for infinite bars, and fitting."""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tdaflow.core.bars import Bars
from tdaflow.core.errors import DataWarning, InputError
from tdaflow.core.jit import Ints
from tdaflow.core.model import Finite
from tdaflow.core.spec import Spec
from tdaflow.core.training import Training

Warn = Callable[[str], None]
S = TypeVar("S", bound="DiagramSpec")
T = TypeVar("T")


def warn_here(message: str) -> None:
    """Issue a `DataWarning` in this process."""
    warnings.warn(message, DataWarning, stacklevel=3)


def derived(method: Callable[[S], T]) -> Callable[[S], T]:
    """Run a method of a spec's fields only once. Callers share its arrays, which are read-only."""

    @wraps(method)
    def remembered(spec: S) -> T:
        try:
            return spec._derived[method]  # type: ignore[attr-defined]
        except (AttributeError, KeyError):
            pass
        value = method(spec)
        for each in value if isinstance(value, tuple) else (value,):
            if isinstance(each, np.ndarray):
                each.flags.writeable = False
        object.__setattr__(spec, "_derived", {**getattr(spec, "_derived", {}), method: value})
        return value

    return remembered


class DiagramSpec(Spec):
    """A method that reads diagrams."""

    # Pydantic neither compares, copies nor pickles a slot, as it would a private attribute.
    __slots__ = ("_derived",)

    essential: Literal["drop"] | Finite | None = Field(default=None, kw_only=True)
    """What becomes of infinite bars: "drop", or the value at which they die."""

    keeps_infinite: ClassVar[bool] = False
    """Whether the formula is defined for infinite bars."""

    @abstractmethod
    def __call__(self, diagrams: Any) -> NDArray[np.float64]:
        """The result for a list of ``(n, 2)`` arrays, computed at once."""

    def admit(self, bars: Bars, warn: Warn = warn_here) -> Bars:
        """The bars that the formula is to see, after the rule for infinite ones."""
        if self.essential is None and self.keeps_infinite:
            return bars
        (infinite,) = (bars.deaths == np.inf).nonzero()
        if not len(infinite):
            return bars
        if self.essential == "drop":
            return bars.without(infinite)
        if self.essential is not None:
            points = bars.points.copy()
            if (points[infinite, 0] > self.essential).any():
                warn(
                    f"Some infinite bars are born after essential={self.essential:g}, so "
                    f"{type(self).__name__} gives them length zero. Raise essential, or fit again."
                )
            points[infinite, 1] = np.maximum(self.essential, points[infinite, 0])
            return replace(bars, points=points)
        if not only_roots(bars, infinite):
            raise InputError(
                f"{type(self).__name__} is not defined for the infinite bars in these diagrams. "
                'Pass essential="drop" or essential=<the value at which they die>, '
                "or learn that value with tdaflow.fit."
            )
        return bars.without(infinite)

    def review(self, bars: Bars, warn: Warn) -> None:
        """Tell the user, through ``warn``, what they should know about these admitted bars."""

    def fitted(self, training: Training) -> Self:
        """This spec with every unset field learned. Fields that are set stay as they are."""
        spec = self.ready_to_admit(training)
        if unset := spec.unset():
            learned = spec.learn(training.through(spec.admit))
            spec = spec.replace(**{field: learned[field] for field in unset})
        return spec

    def ready_to_admit(self, training: Training) -> Self:
        """This spec with what `admit` needs: a death for infinite bars, beyond all finite ones."""
        if self.essential is not None or self.keeps_infinite or training.finite:
            return self
        if not training.through(_without_roots).extent.infinite:
            return self
        low, high = training.extent.values
        return self.replace(essential=high + (0.1 * (high - low) or abs(high) or 1.0))

    def learn(self, training: Training) -> dict[str, Any]:
        """A value for each unset field in `learns`, from bars that have passed `admit`."""
        return {}


def only_roots(bars: Bars, infinite: Ints) -> bool:
    """Whether each of these rows is the only one of a rooted diagram."""
    owners = np.searchsorted(bars.offsets, infinite, side="right") - 1
    return bool(bars.rooted[owners].all() and np.diff(owners).all())


def _roots(bars: Bars, infinite: Ints) -> Ints:
    """Of these rows, the oldest in each rooted diagram."""
    owners = np.searchsorted(bars.offsets, infinite, side="right") - 1
    order = np.lexsort((bars.births[infinite], owners))
    first = np.diff(owners, prepend=-1) != 0
    return infinite[order[first & bars.rooted[owners]]]


def _without_roots(bars: Bars) -> Bars:
    return bars.without(_roots(bars, np.flatnonzero(bars.deaths == np.inf)))

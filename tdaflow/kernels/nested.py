"""Measures that are built on another spec, which they fit and which reads their bars."""

from typing import Any, ClassVar, Self

from pydantic import model_validator

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import Warn, derived, warn_here
from tdaflow.core.training import Training
from tdaflow.distances.base import Measure


class Nested(Measure):
    """A measure with a spec in a field. Its own ``essential``, if set, overrides that spec's."""

    holds: ClassVar[str]
    """The name of the field."""

    @model_validator(mode="after")
    def _holds_a_spec_of_one_diagram(self) -> Self:
        inner = getattr(self, self.holds)
        if inner.homology is not None or getattr(inner, "joins_homology", False):
            raise ValueError(
                f"its {self.holds} must read one diagram at a time, not choose or join dimensions "
                f"of homology. Select the diagrams, or give {type(self).__name__} homology_weights"
            )
        return self

    @derived
    def inner(self) -> Any:
        """The spec inside, with this one's rule for infinite bars if there is one."""
        inner = getattr(self, self.holds)
        return inner if self.essential is None else inner.replace(essential=self.essential)

    def admit(self, bars: Bars, warn: Warn = warn_here) -> Bars:
        return self.inner().admit(bars, warn)

    def review(self, bars: Bars, warn: Warn) -> None:
        self.inner().review(bars, warn)

    def unset(self) -> list[str]:
        return [*(f"{self.holds}.{field}" for field in self.inner().unset()), *super().unset()]

    def require_fitted(self) -> None:
        self.inner().require_fitted()
        super().require_fitted()

    def ready_to_admit(self, training: Training) -> Self:
        return self.replace(**{self.holds: self.inner().fitted(training)})

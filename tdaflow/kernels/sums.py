"""A weighted sum of different kernels, each on its own dimension of homology."""

from typing import Annotated, Any, NoReturn, Self, get_args

from pydantic import Field, NonNegativeInt, model_validator

from tdaflow.core.diagram_spec import derived
from tdaflow.core.errors import SpecError
from tdaflow.core.spec import ByName
from tdaflow.distances.base import Cost, Definiteness, Term
from tdaflow.kernels.base import Kernel


class KernelSum(Kernel):
    """The sum of a kernel for each dimension of homology.

    Each counts once, unless ``homology_weights`` says otherwise. ``essential`` and ``cosine``,
    if set, apply to each. `fit` shows each the diagrams of its own dimension.

    Examples
    --------
    >>> import tdaflow as tda
    >>> kernel = tda.KernelSum({0: tda.BettiKernel(), 1: tda.LandscapeKernel()})
    >>> kernel({0: [[(0, 1)], [(0, 3)]], 1: [[(0, 6)], []]})
    array([[18., -2.],
           [-2.,  0.]])
    """

    kernels: Annotated[dict[NonNegativeInt, Annotated[Kernel, ByName]], Field(min_length=1)]
    """The kernel for each dimension."""

    @model_validator(mode="after")
    def _has_plain_terms(self) -> Self:
        if (self.homology_weights or self.kernels).keys() != self.kernels.keys():
            raise ValueError("homology_weights must have the same dimensions as kernels")
        if any(term.measure.terms() for term in self.terms()):
            raise ValueError("each kernel reads one dimension, so none can be a sum itself")
        return self

    @property
    def definiteness(self) -> Definiteness:
        each = (kernel.definiteness for kernel in self.kernels.values())
        return max(each, key=get_args(Definiteness).index)

    @derived
    def terms(self) -> tuple[Term, ...]:
        shared: dict[str, Any] = {"cosine": True} if self.cosine else {}
        shared |= {} if self.essential is None else {"essential": self.essential}
        return tuple(
            Term(at, (self.homology_weights or {}).get(at, 1.0), kernel.replace(**shared))
            for at, kernel in sorted(self.kernels.items())
        )

    def unset(self) -> list[str]:
        return [
            f"kernels.{at}.{name}" for at, each in self.kernels.items() for name in each.unset()
        ]

    def require_fitted(self) -> None:
        for kernel in self.kernels.values():
            kernel.require_fitted()

    def cost(self, bars: float) -> Cost:
        return Cost(*map(sum, zip(*(k.cost(bars) for k in self.kernels.values()), strict=True)))

    def compare(self, a: Any, b: Any, upper: bool) -> NoReturn:
        self.compare_paired(a, b)

    def compare_paired(self, a: Any, b: Any) -> NoReturn:
        raise SpecError("A KernelSum has no tile of its own. Add up the tiles of its terms().")

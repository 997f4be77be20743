"""What filtrations of point clouds share: how a series, a window or an array becomes a cloud."""

from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats
from tdaflow.core.model import Homology
from tdaflow.filtrations.stacked import StackedFiltration
from tdaflow.filtrations.takens import Takens


class CloudFiltration(StackedFiltration):
    """A filtration of points: the rows of an item, or those of its delay embedding."""

    homology: Homology = (0, 1)
    """The dimensions of homology to compute."""
    embedding: Takens | None = None
    """How a series becomes a cloud. Without one, each sample is a point."""

    @property
    def item_ndim(self) -> int:
        return 1 if self.embedding else 2

    def unset(self) -> list[str]:
        return [f"embedding.{field}" for field in self.embedding.unset()] if self.embedding else []

    def require_fitted(self) -> None:
        if self.embedding:
            self.embedding.require_fitted()

    def cloud_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The points, and the coordinates of each, that an item of this shape gives."""
        if len(shape) > 2 or (shape[0] and 0 in shape):
            raise InputError(
                f"{type(self).__name__} takes a series or rows of coordinates, not an array of "
                f"shape {shape}. Pass a list of (samples,) or (points, coordinates) arrays."
            )
        if self.embedding:
            return self.embedding.cloud_shape(shape)
        return shape[0], shape[1] if shape[1:] else 1

    def cloud(self, item: Floats) -> Floats:
        """The ``(points, coordinates)`` array of one item."""
        return self.embedding(item) if self.embedding else item.reshape(len(item), -1)

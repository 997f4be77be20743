"""The weighted persistence image kernel, WKPI (Zhao and Wang 2019).

For images I and J, k(I, J) = Σ_s w(s) exp(-(I_s - J_s)²/2σ²) over the pixels s, where w is a
non-negative mixture of Gaussians. It is learned by minimising, summed over the classes, the
squared kernel distances within a class divided by those from that class to all.

Both sums are linear in w. So the pairs of diagrams are visited once, for a sum at each pixel.
"""

import math
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from tdaflow.core.bars import Bars
from tdaflow.core.diagram_spec import derived
from tdaflow.core.elementary import fall, rise
from tdaflow.core.errors import InputError
from tdaflow.core.jit import Floats, Ints, jit, jit_sum
from tdaflow.core.memory import memory_budget
from tdaflow.core.model import Finite, Positive
from tdaflow.core.spec import ByName, given
from tdaflow.core.training import Training
from tdaflow.distances.base import Cost
from tdaflow.distances.pairs import tabulate
from tdaflow.kernels.base import Kernel
from tdaflow.kernels.nested import Nested
from tdaflow.kernels.vectorised import flattened, vector_cost
from tdaflow.vectors.image import PersistenceImage

Mixture = Annotated[
    tuple[tuple[Finite, Finite, Positive, Positive, Positive], ...], Field(min_length=1)
]

_SAMPLE = 2000


class WkpiKernel(Nested, Kernel):
    """A sum of Gaussian kernels, one at each pixel of a persistence image, with learned weights.

    Examples
    --------
    >>> import tdaflow as tda
    >>> diagrams = [[(0, 4), (5, 6)], [(0, 4), (8, 9)], [(0, 2), (5, 6)], [(0, 2), (8, 9)]]
    >>> kernel = tda.fit(tda.WkpiKernel(), diagrams, labels=["long", "long", "short", "short"])
    >>> gram = kernel(diagrams)
    >>> bool(gram[0, 1] > gram[0, 2])
    True
    """

    image: Annotated[PersistenceImage, ByName] = PersistenceImage()
    """The image. `fit` learns what it leaves unset."""
    sigma: Positive | None = None
    """The bandwidth at each pixel. `fit` takes the usual difference at the pixels that vary."""
    components: PositiveInt = 5
    """The number of Gaussians that `fit` learns. It adds a flat one, so that no pixel is lost."""
    mixture: Mixture | None = None
    """Each Gaussian of w: its birth and lifetime, its standard deviation along each, its height."""

    holds = "image"
    learns = ("sigma", "mixture")

    def weights(self) -> Floats:
        """w at the centre of each pixel, laid out as the image is. A learned w sums to 1."""
        self.require_fitted()
        mixture = np.array(self.mixture)
        bumps, _ = _bumps(_centres(self.image), mixture[:, :2], mixture[:, 2:4])
        return (mixture[:, 4] @ bumps).reshape(self.image.resolution)

    def learn(self, training: Training) -> dict[str, Any]:
        pixels = math.prod(self.image.resolution)
        bars, positions = training.sample(int(min(_SAMPLE, memory_budget() / (40 * pixels) + 2)))
        images = flattened(self.inner(), bars)
        sigma = self.sigma or _usual_difference(images)
        if self.mixture is not None:
            return {"sigma": sigma}
        if training.labels is None or len(np.unique(training.labels[positions])) < 2:
            raise InputError(
                "WkpiKernel learns its weights from the labels of at least two classes. "
                "Pass labels=... to tdaflow.fit, or give mixture=...."
            )
        _, classes = np.unique(training.labels[positions], return_inverse=True)
        spread = _Spread(*_class_sums(images, classes.astype(np.int64), sigma))
        return {"sigma": sigma, "mixture": _best_mixture(spread, self.image, self.components)}

    def cost(self, bars: float) -> Cost:
        return vector_cost(self.image, bars, 1e-9)

    def summarise(self, bars: Bars) -> Floats:
        return flattened(self.inner(), bars)

    def compare(self, a: Floats, b: Floats, upper: bool) -> Floats:
        return tabulate(len(a), len(b), upper, partial(_sums, a, b, *self._constants()))

    def compare_paired(self, a: Floats, b: Floats) -> Floats:
        return _sums(a, b, *self._constants(), np.arange(len(a)), np.arange(len(a)))

    @derived
    def _constants(self) -> tuple[Floats, float]:
        return self.weights().ravel(), given(self.sigma)


class _Spread(NamedTuple):
    """For each class and pixel, the sum of 1 - exp(-(I_s - J_s)²/2σ²) over pairs."""

    within: Floats
    across: Floats
    """Over pairs with one diagram in the class and one outside."""


@jit_sum
def _sums(a: Floats, b: Floats, weights: Floats, sigma: float, rows: Ints, cols: Ints) -> Floats:
    sums, scale = np.empty(len(rows)), math.sqrt(0.5) / sigma
    for pair in range(len(rows)):
        x, y, total = a[rows[pair]], b[cols[pair]], 0.0
        for pixel in range(len(weights)):
            total += weights[pixel] * fall(((x[pixel] - y[pixel]) * scale) ** 2)
        sums[pair] = total
    return sums


@jit
def _class_sums(images: Floats, classes: Ints, sigma: float) -> tuple[Floats, Floats]:
    shape, scale = (classes.max() + 1, images.shape[1]), math.sqrt(0.5) / sigma
    within, across, gaps = np.zeros(shape), np.zeros(shape), np.empty(shape[1])
    for i in range(len(images)):
        for j in range(i):
            for pixel in range(len(gaps)):
                gaps[pixel] = rise(((images[i, pixel] - images[j, pixel]) * scale) ** 2)
            sums = within if classes[i] == classes[j] else across
            for end in (classes[i], classes[j]):
                for pixel in range(len(gaps)):
                    sums[end, pixel] += gaps[pixel]
    return within, across


def _usual_difference(images: Floats) -> float:
    """The root mean square difference at a pixel, with each pixel counted by its variance."""
    variances = images.var(axis=0) if len(images) else np.zeros(1)
    return math.sqrt(2 * np.average(variances, weights=variances)) if variances.any() else 1.0


def _centres(image: PersistenceImage) -> Floats:
    """The (birth, lifetime) of each pixel."""
    return np.stack(np.meshgrid(*image.axes().values(), indexing="ij"), axis=-1).reshape(-1, 2)


def _bumps(pixels: Floats, centres: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """Each Gaussian of height 1 at each pixel, and each pixel's offset from it in widths."""
    offsets = (pixels - centres[:, None]) / widths[:, None]
    return np.exp(-np.square(offsets).sum(axis=2) / 2), offsets


def _best_mixture(spread: _Spread, image: PersistenceImage, components: int) -> list[list[float]]:
    """Descend on the cost, in coordinates where the image is the unit square."""
    from scipy.optimize import minimize

    corner, far = np.transpose([image.births, image.lifetimes])
    pixels = (_centres(image) - corner) / (far - corner)
    # The cost is a ratio, so by itself it would put all weight on one pixel, however rarely that
    # varies. A floor under both sums, and bounds on widths and heights, keep it from doing so.
    floor = 1e-2 * (spread.within + spread.across).mean(axis=1, keepdims=True) + 1e-300
    within, overall = spread.within + floor, spread.within + spread.across + floor
    bounds = [(0, 1), (0, 1), *((-math.log(n), 0) for n in image.resolution), (-3, 0)]

    def unpack(flat: Floats) -> tuple[Floats, Floats, Floats]:
        rows = flat.reshape(-1, 5)
        return rows[:, :2], np.exp(rows[:, 2:4]), np.exp(rows[:, 4])

    def cost(flat: Floats) -> tuple[float, Floats]:
        centres, widths, heights = unpack(flat)
        bumps, offsets = _bumps(pixels, centres, widths)
        weights = heights @ bumps
        ratios = (within @ weights) / (totals := overall @ weights)
        pulls = heights[:, None] * bumps * ((1 / totals) @ within - (ratios / totals) @ overall)
        by_centre = np.einsum("ks,ksa->ka", pulls, offsets) / widths
        by_width = np.einsum("ks,ksa->ka", pulls, offsets**2)
        return ratios.sum(), np.column_stack([by_centre, by_width, pulls.sum(axis=1)]).ravel()

    starts = _spread_out(pixels, overall.sum(axis=0), components)
    first = np.column_stack([starts, np.full((components, 3), [-2.0, -2.0, -1.0])])
    best = minimize(cost, first.ravel(), jac=True, method="L-BFGS-B", bounds=bounds * components)
    centres, widths, heights = unpack(best.x)
    # Even so the optimum keeps a handful of pixels, and loses what the others know. So one more
    # Gaussian, wide enough to be flat, carries half of the distances.
    activity = (spread.within + spread.across).sum(axis=0) + 1e-300
    level = np.average(heights @ _bumps(pixels, centres, widths)[0], weights=activity)
    centres, widths = np.vstack([centres, [0.5, 0.5]]), np.vstack([widths, [100, 100]])
    heights = np.append(heights, max(level, 1e-9))
    heights /= (heights @ _bumps(pixels, centres, widths)[0]).sum()
    sides = far - corner
    return np.column_stack([corner + centres * sides, widths * sides, heights]).tolist()


def _spread_out(pixels: Floats, activity: Floats, size: int) -> Floats:
    """Pixels at which the images vary, each far from those chosen before it."""
    chosen, room = [], np.ones(len(pixels))
    for _ in range(size):
        chosen.append(pixels[np.argmax(activity * room)])
        room = np.minimum(room, np.hypot(*(pixels - chosen[-1]).T))
    return np.array(chosen)

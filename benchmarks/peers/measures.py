"""Peers of the distances and kernels. Each takes one list of diagrams, or two."""

from functools import partial

import numpy as np

from benchmarks.peers import Peer, descriptors


def by_gudhi(kind, **options):
    from gudhi import representations

    estimator = getattr(representations, kind)(**options)
    return lambda a, b=None: estimator.fit(a if b is None else b).transform(a)


def betti(_):
    import stablebear
    from stablebear.persistence import Barcode, barcode_to_betti_curve

    stablebear.system.limit_cpus(1)

    def curves(diagrams):
        barcodes = stablebear.zeros((len(diagrams),), dtype=stablebear.barcode64)
        for index, diagram in enumerate(diagrams):
            barcodes[index] = Barcode(diagram)
        return barcode_to_betti_curve(barcodes)

    def matrix(a, b=None):
        if b is None:
            return stablebear.pdist(curves(a), p=1).to_dense()
        return np.asarray(stablebear.cdist(curves(a), curves(b), p=1))

    return matrix


def scale_space(spec):
    return by_gudhi("PersistenceScaleSpaceKernel", bandwidth=2 * spec.sigma**0.5)


def weighted_gaussian(spec):
    def weight(bar):
        return np.arctan(spec.c * (bar[1] - bar[0]))

    return by_gudhi("PersistenceWeightedGaussianKernel", bandwidth=spec.sigma, weight=weight)


def fisher(spec):
    return by_gudhi("PersistenceFisherDistance", bandwidth=spec.sigma)


def sliced(spec):
    return by_gudhi("SlicedWassersteinDistance", num_directions=spec.directions)


def wasserstein(spec):
    return by_gudhi("WassersteinDistance", order=spec.p, internal_p=spec.ground, mode="pot")


def then(like, function):
    """The peer of a measure that is ``function(spec, matrix)`` of another."""

    def outer(spec):
        inner = like(spec)
        return lambda a, b=None: function(spec, inner(a, b))

    return outer


def between(prepare, compare):
    """The matrix ``compare(x, y)``, for which each list is prepared once."""

    def matrix(a, b=None):
        rows = prepare(a)
        return compare(rows, rows if b is None else prepare(b))

    return matrix


def landscapes(entry, _):
    from persim import PersLandscapeExact

    def prepare(diagrams):
        exact = [PersLandscapeExact(dgms=[diagram], hom_deg=0) for diagram in diagrams]
        return [(landscape, landscape.p_norm(2)) for landscape in exact]

    def compare(rows, columns):
        matrix = np.zeros((len(rows), len(columns)))
        for i, j in np.ndindex(matrix.shape):
            (x, x_norm), (y, y_norm) = rows[i], columns[j]
            is_mirrored = rows is columns and j < i
            matrix[i, j] = matrix[j, i] if is_mirrored else entry(x_norm, y_norm, (x - y).p_norm(2))
        return matrix

    return between(prepare, compare)


def of_landscape_vectors(spec, compare):
    return between(descriptors.PEERS["landscape"].like(spec.vectoriser), compare)


def gaussian(spec):
    from sklearn.metrics.pairwise import rbf_kernel

    return of_landscape_vectors(spec, partial(rbf_kernel, gamma=0.5 / spec.sigma**2))


def wkpi(spec):
    weights, rate = np.ones(np.prod(spec.image.resolution)), -0.5 / spec.sigma**2

    def compare(x, y):
        if x is not y:
            return np.array([np.exp(rate * (x - image) ** 2) @ weights for image in y]).T
        upper = np.zeros((len(x), len(x)))
        for i, image in enumerate(x):
            upper[i, i:] = np.exp(rate * (x[i:] - image) ** 2) @ weights
        return upper + np.triu(upper, 1).T

    return between(descriptors.image(spec.image), compare)


def kernel_distance(spec):
    kernel = scale_space(spec.kernel)

    def matrix(a, b=None):
        gram = kernel(a, b)
        if b is None:
            rows = columns = np.diag(gram)
        else:
            rows, columns = (np.array([kernel([d]).item() for d in side]) for side in (a, b))
        return np.sqrt(np.maximum(rows[:, None] + columns - 2 * gram, 0))

    return matrix


def kernel_sum(spec):
    kernels = [scale_space(kernel) for _, kernel in sorted(dict(spec.kernels).items())]
    return lambda a, b=None: sum(
        kernel([pair[k] for pair in a], b and [pair[k] for pair in b])
        for k, kernel in enumerate(kernels)
    )


PEERS = {
    "betti_distance": Peer("stablebear", betti),
    "betti_kernel": Peer("stablebear", then(betti, lambda _, d: -d)),
    "bottleneck": Peer("gudhi", lambda _: by_gudhi("BottleneckDistance")),
    "exponential_kernel": Peer("stablebear", then(betti, lambda s, d: np.exp(d / -s.sigma))),
    "fisher_distance": Peer("gudhi", fisher),
    "fisher_kernel": Peer("gudhi", then(fisher, lambda spec, d: np.exp(-spec.t * d))),
    "gaussian_kernel": Peer("gudhi and scikit-learn", gaussian),
    "kernel_distance": Peer("gudhi", kernel_distance),
    "kernel_sum": Peer("gudhi", kernel_sum),
    "landscape_distance": Peer("persim", partial(landscapes, lambda x, y, apart: apart)),
    "landscape_kernel": Peer(
        "persim", partial(landscapes, lambda x, y, apart: (x**2 + y**2 - apart**2) / 2)
    ),
    "linear_kernel": Peer("gudhi and NumPy", partial(of_landscape_vectors, compare=np.inner)),
    "scale_space_kernel": Peer("gudhi", scale_space),
    "sliced_wasserstein": Peer("gudhi", sliced),
    "sliced_wasserstein_kernel": Peer(
        "gudhi", then(sliced, lambda spec, d: np.exp(d / (-2 * spec.sigma**2)))
    ),
    "wasserstein": Peer("gudhi", wasserstein),
    "weighted_gaussian_kernel": Peer("gudhi", weighted_gaussian),
    "wkpi_kernel": Peer("gudhi and NumPy", wkpi),
}

"""Peers of the descriptors. Each takes a list of diagrams."""

from functools import partial

import numpy as np

from benchmarks.peers import Peer


def by_gudhi(kind, *arguments, **options):
    from gudhi import representations

    return getattr(representations, kind)(*arguments, **options).fit([np.eye(2)[::-1]]).transform


def on_grid(kind, spec, *arguments):
    return by_gudhi(kind, *arguments, resolution=spec.resolution, sample_range=spec.span)


def image(spec):
    edges = [*spec.births, *spec.lifetimes]
    return by_gudhi("PersistenceImage", spec.sigma, lambda bar: bar[1], spec.resolution, edges)


def euler(spec):
    betti = on_grid("BettiCurve", spec)
    return lambda pairs: betti([h0 for h0, _ in pairs]) - betti([h1 for _, h1 in pairs])


def atol(spec):
    from gudhi.representations import Atol
    from sklearn.cluster import KMeans

    centres = np.array(spec.centres)
    quantiser = KMeans(len(centres), init=centres, n_init=1)
    return Atol(quantiser, contrast=spec.contrast).fit([centres]).transform


def signature(spec, resolution=100):
    """To level 3, of a path sampled on a grid, so only close to the exact one."""
    landscapes = by_gudhi("Landscape", spec.layers, resolution, spec.span)
    width = (spec.span[1] - spec.span[0]) / resolution

    def of_all(diagrams):
        heights = landscapes(diagrams).reshape(len(diagrams), spec.layers, resolution) / 2**0.5
        steps = width * np.concatenate([np.ones_like(heights[:, :1]), heights], axis=1)
        first = steps.cumsum(axis=-1) - steps / 2
        areas = (first[:, :, None] * steps[:, None]).reshape(len(diagrams), -1, resolution)
        third = (areas.cumsum(axis=-1) - areas / 2) @ steps.transpose(0, 2, 1)
        return np.hstack([steps.sum(axis=-1), areas.sum(axis=-1), third.reshape(len(steps), -1)])

    return of_all


def each(function):
    """A peer that calls ``function(spec)(births, lifetimes)`` on one diagram after another."""

    def like(spec):
        of_one = function(spec)
        return lambda diagrams: [of_one(d[:, 0], d[:, 1] - d[:, 0]) for d in diagrams]

    return Peer("NumPy", like)


def summary(quantiles, births, lifetimes):
    columns = np.stack([births, births + lifetimes, lifetimes])
    gaps = columns - (mean := columns.mean(axis=1, keepdims=True))
    squares = gaps * gaps
    moments = squares.mean(axis=1), (squares * gaps).mean(axis=1), (squares * squares).mean(axis=1)
    return mean, moments, np.quantile(columns, quantiles, axis=1)


def heat(spec):
    grid, rate = np.linspace(*spec.span, spec.resolution), -1 / (4 * spec.sigma)

    def of_one(births, lifetimes):
        across, up = (np.exp(rate * (x[:, None] - grid) ** 2) for x in (births, births + lifetimes))
        return (product := across.T @ up) - product.T

    return of_one


def tents(spec):
    steps = spec.delta * np.arange(spec.resolution + 1)
    columns, rows, slope = spec.origin + steps, steps[1:], 1 / spec.delta

    def of_one(births, lifetimes):
        across, up = np.abs(births[:, None] - columns), np.abs(lifetimes[:, None] - rows)
        return np.maximum(0, 1 - slope * np.maximum(across[:, :, None], up[:, None])).sum(axis=0)

    return of_one


def words(spec):
    from scipy.spatial.distance import cdist

    centres = np.array(spec.centres)

    def of_one(births, lifetimes):
        nearest = cdist(np.column_stack([births, lifetimes]), centres, "sqeuclidean").argmin(axis=1)
        return np.sqrt(np.bincount(nearest, minlength=len(centres)) / len(births))

    return of_one


def tropical(r, births, lifetimes):
    cut = np.minimum(r * lifetimes, births)
    ends, longest = cut + lifetimes, np.sort(lifetimes)[:-5:-1].cumsum()
    return longest, lifetimes.sum(), cut.sum(), (ends.max() - ends).sum()


PEERS = {
    "atol": Peer("gudhi", atol),
    "bag_of_words": each(words),
    "betti_curve": Peer("gudhi", partial(on_grid, "BettiCurve")),
    "complex_polynomial": Peer("gudhi", lambda s: by_gudhi("ComplexPolynomial", "R", s.size)),
    "entropy": Peer("gudhi", lambda _: by_gudhi("Entropy")),
    "euler_curve": Peer("gudhi", euler),
    "landscape": Peer("gudhi", lambda spec: on_grid("Landscape", spec, spec.layers)),
    "landscape_norm": each(lambda _: lambda _, lifetimes: lifetimes @ lifetimes / 4),
    "path_signature": Peer("gudhi and NumPy", signature),
    "persistence_image": Peer("gudhi", image),
    "persistence_norm": each(lambda _: lambda _, lifetimes: (lifetimes @ lifetimes) ** 0.5),
    "scale_space_map": each(heat),
    "silhouette": Peer("gudhi", lambda s: on_grid("Silhouette", s, lambda bar: bar[1] - bar[0])),
    "statistics": each(lambda spec: partial(summary, spec.quantiles)),
    "tent_functions": each(tents),
    "topological_vector": Peer("gudhi", lambda spec: by_gudhi("TopologicalVector", spec.size)),
    "total_persistence": each(lambda _: lambda _, lifetimes: lifetimes.sum()),
    "tropical_coordinates": each(lambda spec: partial(tropical, spec.r)),
}

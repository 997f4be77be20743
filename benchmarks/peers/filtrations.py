"""Peers of the filtrations. Each takes a list of clouds, series, images or adjacency matrices."""

import numpy as np

from benchmarks.peers import Peer


def on_clouds(of_one):
    """The peer that embeds each series as the spec does, if it does, and calls ``of_one``."""

    def like(spec):
        def embedded(series):
            if spec.embedding is None:
                return series
            delay, reach = spec.embedding.delay, spec.embedding.dimension - 1
            points = len(series) - reach * delay
            return np.array([series[k * delay :][:points] for k in range(reach + 1)]).T

        return lambda items: [of_one(embedded(item)) for item in items]

    return like


def by_redzed(distances):
    import redzed_tda

    return redzed_tda.rips(distances)


def rips(cloud):
    from scipy.spatial.distance import pdist

    return by_redzed(pdist(cloud))


def intervals(tree):
    tree.compute_persistence(2, persistence_dim_max=tree.dimension() < 2)
    return [tree.persistence_intervals_in_dimension(k) for k in (0, 1)]


def alpha(cloud):
    import gudhi

    return intervals(gudhi.AlphaComplex(points=cloud).create_simplex_tree())


def dtm_rips(cloud):
    from gudhi.dtm_rips_complex import DTMRipsComplex

    tree = DTMRipsComplex(points=cloud, k=5).create_simplex_tree(1)
    tree.collapse_edges()
    tree.expansion(2)
    return intervals(tree)


def cubical(spec):
    from gudhi.sklearn.cubical_persistence import CubicalPersistence

    return CubicalPersistence(list(spec.homology), homology_coeff_field=2).fit_transform


def correlation(_):
    from scipy.spatial.distance import pdist

    return lambda windows: [by_redzed(np.sqrt(2 * pdist(w.T, "correlation"))) for w in windows]


PEERS = {
    "alpha": Peer("gudhi", on_clouds(alpha)),
    "correlation_network": Peer("SciPy and redzed-tda", correlation),
    "cubical": Peer("gudhi", cubical),
    "dtm_rips": Peer("gudhi", on_clouds(dtm_rips)),
    "rips": Peer("redzed-tda", on_clouds(rips)),
    "sublevel": Peer("gudhi", cubical),
}

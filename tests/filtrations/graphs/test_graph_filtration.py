import gudhi.hera
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import tdaflow as tda
from tdaflow.core.memory import budgeted
from tdaflow.filtrations.graphs import cliques
from tdaflow.filtrations.graphs.heat import heat_signatures
from tdaflow.filtrations.graphs.jaccard import jaccard_indices
from tdaflow.filtrations.graphs.objects import as_block
from tdaflow.filtrations.graphs.ricci import ricci_curvatures
from tests.filtrations.graphs import oracles
from tests.filtrations.graphs.oracles import KINDS, graphs, valued
from tests.strategies import assert_same_diagrams, ordered

INF = np.inf
FUNCTIONS = {
    "degree": lambda graph: dict(graph.degree),
    "height": lambda graph: nx.get_node_attributes(graph, "height"),
    "weight": lambda graph: nx.get_edge_attributes(graph, "weight"),
    "jaccard": oracles.jaccard,
}
LARGER = [
    valued(nx.gnm_random_graph(60, 200, seed=1)),
    valued(nx.powerlaw_cluster_graph(70, 3, 0.6, seed=2), whole=True),
    valued(nx.gnm_random_graph(80, 70, seed=3)),
    valued(nx.compose(nx.gnm_random_graph(90, 100, seed=4), nx.star_graph([89, *range(60)]))),
    valued(nx.convert_node_labels_to_integers(nx.grid_2d_graph(7, 8))),
]


def bars(spec, graph):
    return [ordered(diagram) for diagram in spec([graph])[0]]


def values_of(graph, by, superlevel=False):
    return {key: -value if superlevel else value for key, value in FUNCTIONS[by](graph).items()}


@given(graphs(), st.sampled_from(list(FUNCTIONS)), st.booleans())
def test_ordinary_bars_equal_a_simplex_tree(graph, by, superlevel):
    batch = [graph, *LARGER[:2]]
    for each, found in zip(batch, tda.GraphFiltration(by, superlevel)(batch), strict=True):
        assert_same_diagrams(found, oracles.ordinary(each, values_of(each, by, superlevel)))


def check_extended(graph, by, superlevel):
    expected = oracles.extended(graph, values_of(graph, by, superlevel))
    spec = tda.GraphFiltration(by, superlevel, extended=True)
    both = [expected["Ord0"] + expected["Ext0"], expected["Rel1"] + expected["Ext1"]]
    assert_same_diagrams(spec([graph])[0], both)
    for kind in KINDS:
        only = spec.replace(kinds=kind, homology=int(kind[-1]))
        assert_same_diagrams(only([graph])[0], [expected[kind]])


@given(graphs(), st.sampled_from(list(FUNCTIONS)), st.booleans())
def test_extended_bars_equal_those_of_the_cone(graph, by, superlevel):
    check_extended(graph, by, superlevel)


@pytest.mark.parametrize("by", FUNCTIONS)
def test_extended_bars_of_larger_graphs(by):
    for graph in LARGER:
        check_extended(graph, by, superlevel=False)


def test_a_ring_keeps_its_cycle_though_every_degree_is_the_same():
    ring = nx.cycle_graph(4)
    assert bars(tda.GraphFiltration(), ring) == [[(2, INF)], [(2, INF)]]
    assert bars(tda.GraphFiltration(extended=True), ring) == [[(2, 2)], [(2, 2)]]
    assert bars(tda.GraphFiltration(extended=True, kinds=["Ord0", "Rel1"]), ring) == [[], []]
    assert bars(tda.GraphFiltration(superlevel=True), ring) == [[(-2, INF)], [(-2, INF)]]


@given(graphs(), st.sampled_from(["degree", "weight"]), st.sampled_from([(0, 1), (1, 2), (0, 2)]))
def test_cliques_equal_an_expanded_simplex_tree(graph, by, homology):
    spec = tda.GraphFiltration(by, clique=True, homology=homology)
    assert_same_diagrams(
        spec([graph])[0], oracles.ordinary(graph, values_of(graph, by), homology, clique=True)
    )


@pytest.mark.parametrize("homology", [(0, 1), (1, 2)])
@pytest.mark.parametrize("most_edges", [500, 5000])
def test_cliques_are_the_same_by_every_route(homology, most_edges, monkeypatch):
    monkeypatch.setattr(cliques, "MOST_EDGES", most_edges)
    crowded = valued(nx.gnm_random_graph(90, 1100, seed=5))  # Hundreds of classes live and die.
    large = nx.disjoint_union(nx.powerlaw_cluster_graph(500, 2, 0.8, seed=0), nx.octahedral_graph())
    batch = [LARGER[0], valued(large), nx.empty_graph(400), crowded, LARGER[1]]
    found = tda.GraphFiltration("weight", clique=True, homology=homology)(batch)
    for graph, diagrams in zip(batch, found, strict=True):
        expected = oracles.ordinary(graph, values_of(graph, "weight"), homology, clique=True)
        assert_same_diagrams(diagrams, expected)


def on_edges(batch, oracle):
    return [value for graph in batch for _, value in sorted(oracle(graph).items())]


@given(st.lists(graphs(), max_size=3), st.sampled_from([0, 0.1, 1 / 3, 0.5, 0.9]))
def test_curvature_equals_optimal_transport(batch, idleness):
    expected = on_edges(batch, lambda graph: oracles.ricci(graph, idleness))
    np.testing.assert_allclose(ricci_curvatures(as_block(batch), idleness), expected, atol=1e-12)


@pytest.mark.parametrize("idleness", [0, 0.5])
def test_edge_functions_of_larger_graphs(idleness):
    block = as_block(LARGER)
    expected = on_edges(LARGER, lambda graph: oracles.ricci(graph, idleness))
    np.testing.assert_allclose(ricci_curvatures(block, idleness), expected, atol=1e-12)
    assert jaccard_indices(block).tolist() == on_edges(LARGER, oracles.jaccard)


@pytest.mark.parametrize("time", [1e-3, 1, 10, 300])
def test_heat_signature_equals_the_spectral_sum(time):
    batch = [*LARGER, nx.empty_graph(0), nx.path_graph(2)]
    expected = [value for graph in batch for value in oracles.heat(graph, time).values()]
    np.testing.assert_allclose(heat_signatures(as_block(batch), time), expected, atol=2e-12)


def test_symmetric_vertices_make_no_bars_out_of_rounding():
    components, cycles = bars(tda.GraphFiltration("hks", time=3), nx.dodecahedral_graph())
    assert len(components) == 1
    assert cycles == components * 11


def test_curvature_filters_edges():
    # The bridge between two triangles has curvature -1/3, so it enters first.
    components, cycles = bars(tda.GraphFiltration("ricci"), nx.barbell_graph(3, 0))
    assert components == [(-1 / 3, INF)]
    assert cycles == [(0.75, INF)] * 2


def test_log_keeps_order_and_sign():
    graph = nx.Graph([(0, 1, {"weight": -3}), (2, 3, {"weight": 7})])
    assert bars(tda.GraphFiltration("weight", log=True), graph)[0] == [
        (-np.log1p(3), INF),
        (np.log1p(7), INF),
    ]


@given(graphs(), st.randoms(use_true_random=False), st.booleans())
def test_diagrams_move_no_further_than_the_function(graph, random, extended):
    moved = graph.copy()
    for values in moved.nodes.values():
        values["height"] += random.uniform(-0.5, 0.5)
    before, after = tda.GraphFiltration("height", extended=extended)([graph, moved, LARGER[0]])[:2]
    for one, other in zip(before, after, strict=True):
        assert gudhi.hera.bottleneck_distance(np.sort(one), np.sort(other), 0) <= 0.5 + 1e-9


def test_loops_repeats_directions_and_names_change_nothing():
    tidy = nx.Graph([(0, 1, {"weight": 1}), (1, 2, {"weight": 2}), (0, 2, {"weight": 4})])
    tidy.add_node(3)
    messy = nx.MultiDiGraph()
    messy.add_weighted_edges_from(
        [("a", "b", 5), ("b", "a", 1), ("b", (), 2), ("b", (), 2), ((), "a", 4), ("z", "z", -9)]
    )
    for by in ("degree", "weight", "hks", "jaccard", "ricci"):
        assert bars(tda.GraphFiltration(by), messy) == bars(tda.GraphFiltration(by), tidy)
    assert bars(tda.GraphFiltration("weight"), messy) == [[(0, INF), (1, INF)], [(4, INF)]]


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "upper", "dense"])
def test_adjacency_matrices_equal_their_graphs(form):
    graph, spec = LARGER[0], tda.GraphFiltration("weight")
    matrix = nx.to_scipy_sparse_array(graph)
    others = {"upper": sparse.triu(matrix), "dense": matrix.toarray(), "bsr": matrix.tobsr((2, 2))}
    assert bars(spec, others[form] if form in others else matrix.asformat(form)) == bars(
        spec, graph
    )


def test_arrays_of_any_size_type_and_layout_can_stand_together():
    rng, spec = np.random.default_rng(0), tda.GraphFiltration("weight")
    arrays = [rng.integers(0, 3, (n, n)) for n in (5, 0, 1, 7, 4)]
    arrays += [arrays[0] > 1, np.asfortranarray(arrays[3] / 2), arrays[3][::2, ::2]]
    expected = spec([sparse.csr_array(array) for array in arrays])
    for items in arrays, [*arrays, nx.Graph()]:
        for actual, wanted in zip(spec(items), expected, strict=False):
            assert_same_diagrams(actual, wanted)
    with pytest.raises(tda.InputError, match="Item 8 is not a graph"):
        spec([*arrays, np.ones((2, 3))])


def test_a_stored_zero_is_an_edge():
    matrix = sparse.coo_array(([0.0, 2.0], ([0, 1], [1, 2])), (3, 3))
    assert bars(tda.GraphFiltration("weight"), matrix) == [[(0, INF)], []]


def test_empty_is_not_missing():
    flawed = valued(nx.path_graph(3))
    flawed.nodes[1]["height"] = np.nan
    batch = [nx.Graph(), flawed, nx.path_graph(2), valued(nx.path_graph(1))]
    found = tda.GraphFiltration("height")(batch)
    sizes = [[None if d is None else len(d) for d in diagrams] for diagrams in found]
    assert sizes == [[0, 0], [None, None], [None, None], [1, 0]]
    assert tda.GraphFiltration()([]) == []


def test_a_name_on_both_vertices_and_edges_must_be_placed():
    graph = nx.Graph([(0, 1, {"size": 5})])
    nx.set_node_attributes(graph, 2, "size")
    with pytest.raises(tda.InputError, match="by='vertex:size' or by='edge:size'"):
        tda.GraphFiltration("size")([graph])
    assert bars(tda.GraphFiltration("vertex:size"), graph)[0] == [(2, INF)]
    assert bars(tda.GraphFiltration("edge:size"), graph)[0] == [(5, INF)]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([nx.path_graph(2)], "no numbers named 'degre'. Did you mean 'degree'"),
        (nx.path_graph(2), "single graph"),
        ([np.zeros((2, 3))], "Item 0 is not a graph"),
        ([[(0, 1), (1, 2)]], "Item 0 is not a graph"),
    ],
)
def test_wrong_input_is_explained(items, message):
    with pytest.raises(tda.InputError, match=message):
        tda.GraphFiltration("degre")(items)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"homology": (0, 2)}, "clique=True"),
        ({"kinds": "Ext1"}, "extended=True"),
        ({"extended": True, "kinds": "Ext1", "homology": 0}, "none of these kinds"),
        ({"extended": True, "clique": True}, "Drop clique or extended"),
        ({"time": 10}, "unless by='hks'"),
    ],
)
def test_fields_that_contradict_each_other_are_refused(fields, message):
    with pytest.raises(tda.SpecError, match=message):
        tda.GraphFiltration(**fields)


def test_a_graph_beyond_the_memory_budget_is_refused():
    with budgeted(2**24), pytest.raises(tda.TooLargeError, match="1,000,000 vertices"):
        tda.GraphFiltration()([sparse.csr_array((10**6, 10**6))])


def test_a_sparse_graph_with_too_many_triangles_is_refused_but_one_with_a_hub_is_not():
    core = sparse.block_diag([np.ones((200, 200)), sparse.eye_array(5000, k=1)])
    with budgeted(2**25):
        with pytest.raises(tda.TooLargeError, match="clique complex of a graph with 5,200"):
            tda.GraphFiltration(clique=True)([core])
        ((_, voids),) = tda.GraphFiltration(clique=True, homology=(1, 2))([nx.wheel_graph(3000)])
    assert not len(voids)


def test_a_graph_that_would_take_days_is_refused():
    with pytest.raises(tda.TooLargeError, match="hours for one graph"):
        tda.GraphFiltration("hks", time=1000)([sparse.csr_array((10**6, 10**6))])

import json
import pickle

import networkx as nx
import numpy as np
import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.core.spec import registry
from tdaflow.filtrations.graphs.base import GraphSpec
from tdaflow.lazy import chunking
from tests.filtrations.graphs.oracles import valued
from tests.strategies import assert_same_diagrams

GRAPHS = [valued(nx.gnm_random_graph(n, 2 * n, seed=n), n) for n in (12, 0, 5, 40, 1, 9, 25, 3)]
SPECS = [
    *(tda.GraphFiltration(by) for by in ("degree", "height", "weight", "hks", "jaccard", "ricci")),
    tda.GraphFiltration("weight", superlevel=True, extended=True, log=True, kinds=["Ext1", "Ord0"]),
    tda.GraphFiltration("height", clique=True, homology=(0, 1, 2)),
    tda.GraphRips(),
    tda.GraphRips("weight", threshold=2),
]


@pytest.fixture
def collection(monkeypatch):
    monkeypatch.setattr(chunking, "BLOCK_BYTES", 4000)
    labels = {"graph": list("abcdefgh"), "label": [0, 1] * 4}
    return tda.GraphCollection.from_list(GRAPHS, labels)


def flat(rows):
    return [diagram for row in rows for diagram in row]


def test_every_graph_spec_is_checked_here():
    built_in = {c for c in registry(GraphSpec).values() if c.__module__.startswith("tdaflow.")}
    assert {type(spec) for spec in SPECS} == built_in


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_interfaces_blocks_and_batch_mates_change_nothing(spec, collection, no_compute):
    before = pickle.dumps([nx.node_link_data(graph, edges="edges") for graph in GRAPHS])
    alone = flat(spec([graph])[0] for graph in GRAPHS)
    with no_compute():
        lazy, listed = tda.persistence(collection, spec), tda.persistence(GRAPHS, spec)
    assert len(lazy.chunks[0]) > 2
    assert lazy.dims == listed.dims == ("graph", "homology")
    assert not lazy.connected
    for diagrams in (flat(spec(GRAPHS)), lazy.to_list(), listed.to_list()):
        assert [d.tolist() for d in diagrams] == [d.tolist() for d in alone]
    assert pickle.dumps([nx.node_link_data(graph, edges="edges") for graph in GRAPHS]) == before


@pytest.mark.parametrize("spec", [*SPECS, tda.CorrelationNetwork(True, 1.5, False)], ids=str)
def test_specs_survive_json(spec):
    assert tda.Filtration.from_dict(json.loads(json.dumps(spec.to_dict()))) == spec


@pytest.mark.parametrize(
    "positions", [[6, 0, 3, 0], [2, 5], slice(None, None, -1), np.arange(8) % 3 == 0, [], 4, -1]
)
def test_selecting_graphs_equals_selecting_their_diagrams(collection, positions):
    spec, kept = tda.GraphFiltration("weight"), np.atleast_1d(np.arange(8)[positions])
    chosen = tda.persistence(collection.isel(graph=positions), spec)
    assert chosen.graph.values.tolist() == ["abcdefgh"[i] for i in kept]
    assert chosen.label.values.tolist() == (kept % 2).tolist()
    assert_same_diagrams(chosen.to_list(), flat(spec([GRAPHS[i] for i in kept])))


def test_selections_compose_and_go_by_label(collection):
    odd = collection.isel(graph=collection.label == 1).sel(graph=["h", "d"])
    assert odd.sizes == {"graph": 2}
    assert collection.sel(graph="c").graph.values.tolist() == ["c"]
    assert odd.digests().values.tolist() == collection.digests().values[[7, 3]].tolist()


def test_only_the_blocks_of_a_selection_are_loaded():
    def refuse():
        pytest.fail("a block was loaded for nothing")

    series = tda.Collection.from_loaders([refuse, lambda: [[3, 1, 2], [0, 5, 4]]], [3, 2], "sample")
    found = tda.persistence(series[4:], tda.Sublevel()).to_list()
    assert_same_diagrams(found, [[(4, 5), (0, np.inf)]])


def test_labels_follow_through_to_features_and_kernels():
    batch = [nx.Graph(graph, site=f"s{i}", mass=i / 2, notes=[]) for i, graph in enumerate(GRAPHS)]
    cycles = tda.persistence(batch, tda.GraphFiltration()).sel(homology=1)
    features = tda.describe(cycles, tda.TotalPersistence(essential=50))
    assert features.site.values.tolist() == [f"s{i}" for i in range(8)]
    assert features.mass.values.tolist() == [i / 2 for i in range(8)]
    assert "notes" not in features.coords


def test_a_stack_of_adjacency_matrices_keeps_its_labels():
    stack = np.stack([nx.to_numpy_array(nx.gnm_random_graph(7, m, seed=m)) for m in (3, 12)])
    array = xr.DataArray(stack, {"day": [5, 6]}, ("day", "row", "column"))
    diagrams = tda.persistence(array, tda.GraphFiltration())
    assert diagrams.day.values.tolist() == [5, 6]
    assert_same_diagrams(diagrams.to_list(), flat(tda.GraphFiltration()(list(stack))))


def test_blocks_are_balanced_by_size(monkeypatch):
    monkeypatch.setattr(chunking, "BLOCK_BYTES", 10_000)
    small, large = [nx.path_graph(3)] * 20, [nx.path_graph(3000)]
    assert tda.GraphCollection.from_list(small + large + small).blocks.chunks == ((20, 1, 20),)


def test_a_digest_depends_on_the_graph_alone(collection):
    alone = [tda.GraphCollection.from_list([graph]).digests().values[0] for graph in GRAPHS]
    coloured = nx.Graph([(0, 1, {"colour": 3})])
    beside = tda.GraphCollection.from_list([coloured, *GRAPHS]).digests().values[1:]
    assert collection.digests().dtype == np.uint64
    assert collection.digests().values.tolist() == beside.tolist() == alone


def test_any_change_to_a_graph_changes_its_digest():
    versions = [GRAPHS[0].copy() for _ in range(6)]
    u, v = next(iter(GRAPHS[0].edges))
    versions[1].add_node("new")
    versions[2].remove_edge(u, v)
    versions[3].edges[u, v]["weight"] += 1e-9
    versions[4].nodes[u]["height"], versions[4].nodes[v]["height"] = (
        GRAPHS[0].nodes[end]["height"] for end in (v, u)
    )
    versions[5].nodes[u]["mass"] = 0
    assert len(set(tda.GraphCollection.from_list(versions).digests().values)) == 6


def test_arrays_have_digests_of_shape_and_values():
    items = [[0, np.nan], np.array([-0.0, -np.nan], np.float32), [[0, np.nan]], [0, 1], []]
    digests = tda.Collection.from_loaders([lambda: items], [5], "sample").digests().values
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4


def test_mistakes_are_reported_before_anything_computes(collection, no_compute):
    with no_compute():
        with pytest.raises(tda.InputError, match="Did you mean 'weight'"):
            tda.persistence(collection, tda.GraphFiltration("wieght"))
        for graphs in (collection, GRAPHS):
            with pytest.raises(tda.InputError, match="Rips does not take graphs"):
                tda.persistence(graphs, tda.Rips())
        with pytest.raises(tda.InputError, match="one label for each of the 8"):
            collection.assign_coords(label=[1, 2])


def test_a_cluster_gives_the_same_diagrams(collection, client):
    spec = tda.GraphFiltration(extended=True)
    found = tda.persistence(collection[::-1], spec).to_list()
    assert_same_diagrams(found, flat(spec(GRAPHS[::-1])))


def test_sizes_are_exact_and_follow_a_selection():
    graphs = [nx.MultiGraph([(0, 1), (1, 0), (1, 1)]), nx.empty_graph(3), nx.complete_graph(4)]
    sizes = tda.GraphCollection.from_list(graphs)[[2, 0]].graph_sizes()
    assert sizes.to_pandas().to_dict("split") == {
        "index": [2, 0],
        "columns": ["vertices", "edges"],
        "data": [[4, 6], [2, 1]],
    }

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import tdaflow as tda
from tdaflow.sklearn import Kernel, Persistence, Vectoriser
from tests.strategies import assert_same_diagrams

LABELS = np.arange(12) % 2


@pytest.fixture(scope="module")
def clouds():
    """Blobs and circles by turns, of unequal sizes."""
    rng = np.random.default_rng(0)

    def cloud(size, ring):
        angles = np.linspace(0, 2 * np.pi, size, endpoint=False)
        return ring * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(
            0, 0.1, (size, 2)
        )

    return [cloud(12 + i, ring) for i, ring in enumerate(LABELS)]


def test_a_grid_search_reaches_the_fields_of_specs(clouds):
    steps = Persistence(tda.Rips()), Vectoriser(tda.Landscape()), LogisticRegression()
    grid = {"vectoriser__spec__resolution": [2, 9], "persistence__spec__homology": [(1,)]}
    search = GridSearchCV(make_pipeline(*steps), grid, cv=2, error_score="raise")
    search.fit(clouds, LABELS)
    assert search.best_score_ == 1
    assert search.best_estimator_["vectoriser"].spec_.resolution == 9
    assert steps[1].spec == tda.Landscape()
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(clouds), LABELS)


def test_the_root_of_rips_is_dropped_between_steps(clouds):
    model = make_pipeline(Persistence(tda.Rips()), Vectoriser(tda.TotalPersistence())).fit(clouds)
    assert model["vectoriser"].spec_.essential is None
    assert_array_equal(model.transform([[(0, 0), (3, 0), (3, 4), (0, 4)]]), [[10, 1]])


def test_stored_diagrams_can_be_cross_validated(clouds, tmp_path):
    diagrams = tda.save(tda.persistence(clouds, tda.Rips()), tmp_path / "diagrams.zarr")
    model = make_pipeline(Vectoriser(tda.BettiCurve(8)), LogisticRegression())
    assert cross_val_score(model, diagrams, LABELS, cv=2, error_score="raise").min() == 1


def test_a_kernel_feeds_a_support_vector_machine(clouds):
    steps = Persistence(tda.Rips()), Kernel(tda.BettiKernel()), SVC(kernel="precomputed")
    grid = {"kernel__spec__p": [1, 2]}
    search = GridSearchCV(make_pipeline(*steps), grid, cv=2, error_score="raise")
    assert search.fit(clouds, LABELS).best_score_ == 1
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(clouds[:3]), LABELS[:3])


def test_a_kernel_adds_up_homology_against_the_training_diagrams():
    step = Kernel(tda.BettiDistance())
    training = [[[(0, 1)], [(0, 2)]], [[(0, 4)], []]]
    assert_allclose(step.fit_transform(training), [[0, 5], [5, 0]])
    assert_allclose(step.transform([[[], []], training[1], None]), [[3, 4], [5, 0], [np.nan] * 2])
    assert list(step.get_feature_names_out()) == ["betti_distance_0", "betti_distance_1"]


def test_a_table_holds_a_series_in_each_row():
    table = pd.DataFrame([[0, 2, 1, 3], [0, 5, 1, 9], [0, np.nan, 1, 2]])
    model = make_pipeline(Persistence(tda.Sublevel()), Vectoriser(tda.TotalPersistence()))
    assert_array_equal(model.fit_transform(table), [[1], [4], [np.nan]])


def test_features_are_named_and_hold_only_the_chosen_homology(clouds):
    specs = {"h": tda.Entropy(), "b": tda.BettiCurve(2, (0, 0.5), homology=1)}
    model = make_pipeline(Persistence(tda.Rips()), Vectoriser(specs)).set_output(transform="pandas")
    frame = model.fit_transform(clouds)
    assert list(frame) == list(model.get_feature_names_out())
    assert list(frame) == [
        "h_homology=0",
        "h_homology=1",
        "b_homology=1_filtration=0",
        "b_homology=1_filtration=0.5",
    ]
    assert_allclose(frame.iloc[:, :2], tda.describe(model[0].transform(clouds), tda.Entropy()))


def test_nested_parameters_survive_a_clone():
    step = Persistence(tda.Rips(embedding=tda.Takens(2, 1))).set_params(spec__embedding__delay=3)
    assert clone(step).get_params()["spec__embedding__delay"] == 3
    step = Vectoriser({"b": tda.BettiCurve()}).set_params(spec__b__resolution=5)
    assert clone(step).spec == {"b": tda.BettiCurve(5)}
    step.set_params(spec__layers=2, spec=tda.Landscape())
    assert step.spec == tda.Landscape(2)


def test_mistakes_are_explained():
    step = Vectoriser(tda.BettiCurve())
    with pytest.raises(tda.SpecError, match="Did you mean 'resolution'"):
        step.set_params(spec__resolutoin=5)
    with pytest.raises(NotFittedError):
        step.transform([[(0, 1)]])
    with pytest.raises(tda.InputError, match="same homology"):
        step.fit([[(0, 1)]]).transform([[[(0, 1)], []]])
    with pytest.raises(tda.InputError, match="leave rows out"):
        Vectoriser(tda.Entropy(homology=1)).fit_transform(
            tda.Diagrams.from_list([[], []], coords={"homology": [0, 1]})
        )
    with pytest.raises(tda.InputError, match="first dimension"):
        step.fit(tda.Diagrams.from_list([[[(0, 1)], []]]).transpose())


def test_a_collection_is_split_and_its_embedding_learned_in_each_fold(tmp_path):
    waves = [(n, *np.sin(np.arange(120) / 3 + i) * n) for i in range(4) for n in (1, 3)]
    np.savetxt(tmp_path / "waves.tsv", waves, "%g", "\t")
    series = tda.read_ucr(tmp_path / "waves.tsv")
    persistence = Persistence(tda.Rips(embedding=tda.Takens()))
    model = make_pipeline(persistence, Vectoriser(tda.PersistenceNorm()), SVC())
    assert cross_val_score(model, series, series.label, cv=2).tolist() == [1, 1]
    assert persistence.fit(series).spec_.embedding.delay == 5


@pytest.mark.parametrize(
    "step",
    [
        Vectoriser({"h": tda.Entropy(homology=1), "e": tda.EulerCurve(3), "b": tda.BettiCurve(2)}),
        Kernel(tda.BettiKernel()),
        Kernel(tda.BettiDistance(homology_weights={1: 3})),
    ],
)
def test_few_diagrams_need_no_dask_and_give_what_lazy_ones_do(step, clouds, no_compute):
    with no_compute():
        diagrams = Persistence(tda.Rips()).transform([*clouds, np.full((3, 2), np.nan)])
        square, part = step.fit_transform(diagrams), step.transform(diagrams[10:])
    lazy = diagrams.chunk(sample=5, homology=1)
    assert_allclose(square, clone(step).fit(lazy).transform(lazy))
    assert_allclose(part, square[10:])


def test_a_table_may_hold_integers_and_nulls():
    step = Persistence(tda.Sublevel())
    nulls = pd.DataFrame([[1, None, 3], [1, 3, 2]], dtype="Int64")
    assert step.transform(nulls).to_list()[0] is None
    assert_same_diagrams(
        step.transform(pd.DataFrame([[1, 2]])).to_list(), [np.array([[1, np.inf]])]
    )


@pytest.mark.parametrize("adapter", [Persistence, Kernel])
def test_a_spec_of_another_kind_is_refused(adapter):
    with pytest.raises(tda.SpecError, match="is not a"):
        adapter(tda.Entropy()).fit([[(0, 1)]])


@pytest.mark.parametrize(("count", "vertices"), [(0, 6), (1, 6), (3, 6), (3, 300)])
@pytest.mark.parametrize("spec", [tda.GraphFiltration(), tda.GraphRips()])
def test_few_graphs_and_many_get_the_diagrams_and_labels_of_the_lazy_verb(spec, count, vertices):
    graphs = [nx.gnm_random_graph(vertices, 2 * vertices, seed) for seed in range(count)]
    for index, graph in enumerate(graphs):
        graph.graph["kind"] = f"kind {index}"
    ours, lazy = Persistence(spec).transform(graphs), tda.persistence(graphs, spec).compute()
    assert_same_diagrams(ours.to_list(), lazy.to_list())
    assert ours.coords.identical(lazy.coords)
    assert (ours.dims, ours.attrs, ours.mean_bars) == (lazy.dims, lazy.attrs, lazy.mean_bars)

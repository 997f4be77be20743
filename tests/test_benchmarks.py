"""The sweep leaves no method out, and the peers that we wrote do the job they are timed on."""

import numpy as np
import pytest

import tdaflow as tda
from benchmarks.peers import peer, peer_of
from benchmarks.sweep.inputs import diagrams
from benchmarks.sweep.methods import methods


@pytest.mark.parametrize("name", methods())
def test_every_method_has_a_peer(name):
    assert callable(peer_of(name).like)


@pytest.mark.parametrize(
    "spec",
    [
        tda.BagOfWords(4),
        tda.LandscapeNorm(),
        tda.PersistenceNorm(),
        tda.ScaleSpaceMap(),
        tda.TentFunctions(),
        tda.TotalPersistence(),
    ],
    ids=lambda spec: spec.yaml_name,
)
def test_a_numpy_peer_gives_our_values_up_to_a_factor(spec):
    some = diagrams("heavy tails").arrays[:5]
    spec = tda.fit(spec, some)
    ours, theirs = spec(some), np.array(peer(spec)(some))
    np.testing.assert_allclose(theirs / theirs.max(), ours / ours.max(), atol=1e-9)

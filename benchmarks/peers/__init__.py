"""What a user would call instead of each of our methods: the fastest library, or else NumPy.

A peer is made from a fitted spec, and then takes a list of items. It imports only what it needs,
and never tdaflow, so that a script around it starts as quickly as a user's own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class Peer(NamedTuple):
    name: str
    like: Callable[[Any], Callable[..., Any]]
    """From a spec, or anything with its attributes, to the function that does its job."""


def peer_of(yaml_name: str) -> Peer:
    from benchmarks.peers import descriptors, filtrations, graphs, measures

    return (filtrations.PEERS | graphs.PEERS | descriptors.PEERS | measures.PEERS)[yaml_name]


def peer(spec: Any) -> Callable[..., Any]:
    """The function that does this spec's job."""
    return peer_of(spec.yaml_name).like(spec)

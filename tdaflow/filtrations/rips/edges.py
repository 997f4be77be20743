"""The edges of a Rips filtration, handed out in tiers of rising length.

Most edges are longer than every bar, so they are never listed or sorted. Lengths are compared by
their *keys*: the bits of a float that is not negative, read as an integer, keep its order.

The *lune* of an edge is the set of vertices joined to both its ends by earlier edges. Only an
edge with an empty lune can merge two components or close a new cycle.
"""

from typing import NamedTuple, Self

import numpy as np

from tdaflow.core.bits import ONE, ZERO, Word, Words, add, lowest, prefixes, words_for
from tdaflow.core.jit import Floats, Ints, part, stage
from tdaflow.filtrations.rips.sorting import RADIX, ends

MOST_POINTS = 2**16
"""An edge is stored as ``u << 16 | v``, with u > v."""
NO_EDGE = int(np.float64(np.inf).view(np.int64))
_SAMPLE = 128


class Graph(NamedTuple):
    """The lengths between all vertices, and the edges that have entered so far."""

    lengths: Floats
    keys: Ints
    """The same memory as ``lengths``."""
    adjacent: Words
    """Each vertex's neighbours, and itself."""
    fresh: Words
    """Each vertex's lower neighbours in the tier at hand."""
    before: Words
    """Row i holds the vertices below i."""
    pending: Words
    """One set of vertices, for whichever loop is running."""
    edges: Ints
    """The edges that were listed last."""
    spare: Ints
    tallies: Ints
    """Room for sorting them."""

    @classmethod
    def empty(cls, n: int) -> Self:
        words = words_for(n)
        lengths = np.zeros((n, 64 * words))
        edges, spare = np.empty((2, n * (n - 1) // 2 + _SAMPLE), np.int64)
        (adjacent, fresh), pending = np.empty((2, n, words), Word), np.empty(words, Word)
        tallies = np.empty((2, RADIX + 1), np.int64)
        keys = lengths.view(np.int64)
        return cls(lengths, keys, adjacent, fresh, prefixes(n), pending, edges, spare, tallies)

    @staticmethod
    def nbytes(n: int) -> float:
        return 16.5 * n * (n + 64)


@stage
def reset(graph: Graph, n: int, low: int, high: int, longest: float) -> tuple[int, float]:
    """Remove all edges. Returns the key below which edges matter, and when what is left dies.

    Once a vertex (from ``low`` up to ``high``) is joined to all others, the complex is a cone.
    """
    for u in range(n):
        for word in range(graph.adjacent.shape[1]):
            graph.adjacent[u, word] = ZERO
        add(graph.adjacent, u, u)
    enclosing = NO_EDGE
    for u in range(low, high):
        farthest = 0
        for v in range(n):
            farthest = max(farthest, graph.keys[u, v])
        enclosing = min(enclosing, farthest)
    limit = int(np.float64(longest).view(np.int64))
    if enclosing > limit:
        return limit + 1, np.inf
    return enclosing, np.int64(enclosing).view(np.float64)


@stage
def next_bound(graph: Graph, n: int, bound: int) -> int:
    """A key above ``bound`` that lets in about half as many edges again, or a dozen per vertex."""
    # It is a quantile of a scattered sample of the lengths, found by counting, without a branch.
    sample, size = graph.spare, min(n, _SAMPLE)
    passed = 0
    for i in range(size):
        sample[i] = graph.keys[i * n // size, ((i + 1) * 40503 & 0xFFFF) * n >> 16]
        passed += sample[i] < bound
    wanted = passed + passed // 2 + (6 if passed else 24) * size // n
    chosen = NO_EDGE
    for i in range(size):
        rank = 0
        for j in range(size):
            rank += sample[j] <= sample[i]
        chosen = min(chosen, sample[i] if rank > wanted else NO_EDGE)
    return chosen + 1


@part
def shorter(keys: Ints, u: int, word: int, bound: int) -> Word:
    """One word of the set of vertices that are nearer to u than ``bound``."""
    bits = ZERO
    for i in range(64):
        bits |= Word(keys[u, Word(64 * word + i)] < bound) << Word(i)
    return bits


@stage
def list_tier(graph: Graph, n: int, bound: int) -> int:
    """List the edges below ``bound`` that have not entered yet, and count them."""
    for u in range(n):
        for word in range((u + 63) >> 6):
            fresh = graph.before[u, word] & ~graph.adjacent[u, word]
            graph.fresh[u, word] = fresh & shorter(graph.keys, u, word, bound)
    count = 0
    for u in range(n):
        for word in range((u + 63) >> 6):
            fresh = graph.fresh[u, word]
            while True:
                # Eight at a time, wanted or not, leaves few branches to mispredict.
                for _ in range(8):
                    graph.edges[Word(count)] = u << 16 | lowest(fresh, word)
                    count += fresh != ZERO
                    fresh &= fresh - ONE
                if not fresh:
                    break
    return count


@stage
def list_bare(
    graph: Graph, n: int, low: int, high: int, floor: int, stop: int, records_only: bool
) -> int:
    """List the *bare* edges with keys from ``floor`` up to ``stop``, and count them.

    An edge is bare unless it has a *witness*: a vertex, from ``low`` up to ``high``, that is
    strictly nearer to both its ends, and so is sure to lie in its lune. With ``records_only``,
    an edge is listed only if it is longer than all before it.
    """
    keys, pending, count = graph.keys, graph.pending, 0
    for u in range(n):
        words = (u + 63) >> 6
        for word in range(words):
            pending[word] = shorter(keys, u, word, stop) & ~shorter(keys, u, word, floor)
            pending[word] &= graph.before[u, word]
        for word in range(words):
            while pending[word]:
                v = lowest(pending[word], word)
                pending[word] &= pending[word] - ONE
                if keys[u, v] < floor:
                    continue
                witness = _witness(graph, u, v, low, high)
                if witness < 0:
                    graph.edges[count] = u << 16 | v
                    count += 1
                    floor = keys[u, v] + 1 if records_only else floor
                    continue
                # A witness near u serves for about half of all the long edges at u.
                for later in range(word, words):
                    if pending[later]:
                        pending[later] &= ~_shadow(keys, u, witness, later)
    return count


@part
def _witness(graph: Graph, u: int, v: int, low: int, high: int) -> int:
    """A witness for the edge, if possible a neighbour of u, or -1."""
    length, found = graph.keys[u, v], -1
    for word in range(low >> 6, (high + 63) >> 6):
        lune = graph.before[high, word] & ~graph.before[low, word]
        if found >= 0 and not lune & graph.adjacent[u, word]:
            continue
        lune &= shorter(graph.keys, u, word, length) & shorter(graph.keys, v, word, length)
        if lune & graph.adjacent[u, word]:
            return lowest(lune & graph.adjacent[u, word], word)
        if lune:
            found = lowest(lune, word)
    return found


@part
def _shadow(keys: Ints, u: int, witness: int, word: int) -> Word:
    """One word of the set of vertices v for which the lune of (u, v) holds the witness."""
    bits, near = ZERO, keys[u, witness]
    for i in range(64):
        v = Word(64 * word + i)
        bits |= Word(max(near, keys[witness, v]) < keys[u, v]) << Word(i)
    return bits


@part
def enter(graph: Graph, edge: int) -> None:
    u, v = ends(edge)
    add(graph.adjacent, u, v)
    add(graph.adjacent, v, u)


@part
def join(parents: Ints, u: int, v: int) -> bool:
    """Merge the components of u and v in a union-find forest. False if they were one already."""
    u, v = _root(parents, u), _root(parents, v)
    parents[Word(min(u, v))] = max(u, v)
    return u != v


@part
def _root(parents: Ints, u: int) -> int:
    # Three steps nearly always suffice, and need no branch. A root is its own parent.
    above = parents[Word(u)]
    root = parents[Word(parents[Word(above)])]
    while parents[Word(root)] != root:
        parents[Word(root)] = parents[Word(parents[Word(root)])]
        root = parents[Word(root)]
    parents[Word(u)] = parents[Word(above)] = root
    return root

"""The live classes of H1 over Z/2, each as a cocycle: a set of edges even on every triangle.

This is the persistent cohomology algorithm of de Silva, Morozov and Vejdemo-Johansson (2011),
with all the triangles that one edge brings tested at once. A cocycle is a symmetric bit matrix,
of which only the rows that it has touched are stored.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bits import ONE, ZERO, Word, Words, add, lowest, words_for
from tdaflow.core.jit import Floats, Ints, part, stage

LIVE, PEAK, ROWS, CROWDED = range(4)
_ROWS_PER_CLASS = 16


class Cocycles(NamedTuple):
    """Classes and rows are drawn from two pools, and are all zero when they go back."""

    rows: Words
    """Row 0 stays empty, and stands for every row that is not stored."""
    row_of: NDArray[np.uint32]
    """By vertex and class."""
    touching: Words
    """For each vertex, the classes that have a row for it."""
    support: Words
    """For each class, the vertices that it has a row for."""
    bar_of: Ints
    """The number of each class's bar. The younger class has the higher one."""
    free_classes: Ints
    free_rows: Ints
    state: Ints
    """Classes that are LIVE, their PEAK, the ROWS in use, and whether a pool was CROWDED."""

    @classmethod
    def empty(cls, n: int, classes: int) -> Self:
        rows = _ROWS_PER_CLASS * classes
        return cls(
            np.zeros((rows + 1, words_for(n)), Word),
            np.zeros((n, classes), np.uint32),
            np.zeros((n, words_for(classes)), Word),
            np.zeros((classes, words_for(n)), Word),
            np.empty(classes, np.int64),
            np.arange(classes),
            np.arange(1, rows + 1),
            np.zeros(4, np.int64),
        )

    @staticmethod
    def nbytes(n: int, classes: int) -> float:
        return classes * (4.25 * n + 8 * _ROWS_PER_CLASS * (words_for(n) + 1))


@part
def give_birth(live: Cocycles, u: int, v: int, bar: int) -> None:
    """Start a class that holds just this edge, which lies in no triangle yet."""
    if live.state[LIVE] == len(live.free_classes):
        live.state[CROWDED] = 1
        return
    c = live.free_classes[live.state[LIVE]]
    live.state[LIVE] += 1
    live.state[PEAK] = max(live.state[PEAK], live.state[LIVE])
    live.bar_of[c] = bar
    add(live.rows, _row(live, u, c), v)
    add(live.rows, _row(live, v, c), u)


@part
def extend(
    live: Cocycles, adjacent: Words, u: int, v: int, words: int, length: float, cycles: Floats
) -> None:
    """Carry every class over a new edge whose lune is not empty, or let it die at ``length``."""
    for group in range((live.state[PEAK] + 63) >> 6):
        pending = live.touching[u, group] | live.touching[v, group]
        while pending:
            c = lowest(pending, group)
            at_u, at_v = live.row_of[u, Word(c)], live.row_of[v, Word(c)]
            # The new edge must take the parity of the path u, w, v, for every w in the lune.
            odd = even = ZERO
            for word in range(words):
                lune = adjacent[u, word] & adjacent[v, word]
                parity = live.rows[at_u, word] ^ live.rows[at_v, word]
                odd |= lune & parity
                even |= lune & ~parity
            if odd and even:
                cycles[_resolve(live, adjacent, u, v, c), 1] = length
                # Only classes in conflict have changed, and none of those is behind us.
                pending &= live.touching[u, group] | live.touching[v, group]
                continue
            joins = Word(odd != ZERO)
            if joins > min(at_u, at_v):  # The edge joins the class, which lacks a row for it.
                at_u, at_v = _row(live, u, c), _row(live, v, c)
            live.rows[at_u, v >> 6] |= joins << Word(v & 63)
            live.rows[at_v, u >> 6] |= joins << Word(u & 63)
            pending &= pending - ONE


@stage
def _resolve(live: Cocycles, adjacent: Words, u: int, v: int, c: int) -> int:
    """Fill a square u, x, v, y on which class c is odd. Returns the bar of the class that dies.

    That is the youngest of the classes that are odd on it. Adding it to the others makes them even.
    """
    x = y = 0
    for word in range(adjacent.shape[1]):
        lune = adjacent[u, word] & adjacent[v, word]
        parity = live.rows[live.row_of[u, c], word] ^ live.rows[live.row_of[v, c], word]
        x = lowest(lune & parity, word) if lune & parity else x
        y = lowest(lune & ~parity, word) if lune & ~parity else y
    # One pass finds the youngest, and a second adds it to the others.
    youngest = c
    for adding in range(2):
        for group in range((live.state[PEAK] + 63) >> 6):
            pending = live.touching[u, group] | live.touching[v, group]
            while pending:
                other = lowest(pending, group)
                pending &= pending - ONE
                if other == youngest or not _is_odd(live, other, u, x, v, y):
                    continue
                if adding:
                    _add_class(live, youngest, other)
                elif live.bar_of[other] > live.bar_of[youngest]:
                    youngest = other
    release(live, youngest)
    return live.bar_of[youngest]


@part
def _is_odd(live: Cocycles, c: int, u: int, x: int, v: int, y: int) -> bool:
    at_u, at_v = live.rows[live.row_of[u, c]], live.rows[live.row_of[v, c]]
    through_x = (at_u[x >> 6] ^ at_v[x >> 6]) >> Word(x & 63)
    through_y = (at_u[y >> 6] ^ at_v[y >> 6]) >> Word(y & 63)
    return (through_x ^ through_y) & ONE == ONE


@part
def _add_class(live: Cocycles, source: int, target: int) -> None:
    words = live.rows.shape[1]
    for group in range(words):
        vertices = live.support[source, group]
        while vertices:
            u = lowest(vertices, group)
            vertices &= vertices - ONE
            row, added = _row(live, u, target), live.row_of[u, source]
            for word in range(words):
                live.rows[row, word] ^= live.rows[added, word]


@part
def _row(live: Cocycles, u: int, c: int) -> int:
    """The row of class c at u, drawn from the pool if need be. A crowded pool spoils row 0."""
    if not live.row_of[u, Word(c)]:
        if live.state[ROWS] == len(live.free_rows):
            live.state[CROWDED] = 1
        else:
            live.row_of[u, c] = live.free_rows[live.state[ROWS]]
            live.state[ROWS] += 1
            add(live.touching, u, c)
            add(live.support, c, u)
    return live.row_of[u, Word(c)]


@stage
def release(live: Cocycles, c: int) -> None:
    """Hand a class and its rows back to their pools."""
    words = live.rows.shape[1]
    for group in range(words):
        while live.support[c, group]:
            u = lowest(live.support[c, group], group)
            live.support[c, group] &= live.support[c, group] - ONE
            live.touching[u, c >> 6] &= ~(ONE << Word(c & 63))
            row, live.row_of[u, c] = live.row_of[u, c], 0
            for word in range(words):
                live.rows[row, word] = ZERO
            live.state[ROWS] -= 1
            live.free_rows[live.state[ROWS]] = row
    live.state[LIVE] -= 1
    live.free_classes[live.state[LIVE]] = c


@part
def release_all(live: Cocycles) -> None:
    for c in range(live.state[PEAK]):
        held = ZERO
        for word in range(live.support.shape[1]):
            held |= live.support[c, word]
        if held:
            release(live, c)

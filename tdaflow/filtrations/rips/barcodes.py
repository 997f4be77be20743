"""Where the compiled routes put their bars, and how a route that runs out of room goes on."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from tdaflow.core.bars import Bars
from tdaflow.core.bits import Word
from tdaflow.core.jit import Floats, Ints, stage
from tdaflow.filtrations.rips.clouds import Clouds


class Draft(NamedTuple):
    """The bars of the cloud at hand."""

    merges: Floats
    """The deaths in H0, ascending."""
    cycles: Floats
    """The bars of H1, by ascending birth."""


class Barcodes(NamedTuple):
    """The finished diagrams of several clouds, as `Bars.from_counts` takes them."""

    points: Floats
    counts: Ints
    used: Ints
    """One number: the rows of ``points`` that are filled."""
    h0: bool
    h1: bool
    squared: bool
    """Whether drafts hold the squares of lengths."""

    @classmethod
    def empty(cls, clouds: Clouds, homology: tuple[int, ...], cycles: int, squared: bool) -> Self:
        """Room for typical diagrams, and at least for one with this many cycles."""
        points = np.empty((2 * clouds.points * clouds.total + cycles, 2))
        counts, used = np.empty((clouds.total, len(homology)), np.int64), np.zeros(1, np.int64)
        return cls(points, counts, used, 0 in homology, 1 in homology, squared)

    def bars(self, done: int) -> Bars:
        return Bars.from_counts(self.points[: self.used[0]], self.counts[:done])


def in_growing_room(clouds: Clouds, attempt: Callable[[Clouds, int], tuple[int, Bars]]) -> Bars:
    """Call ``attempt(clouds, room)`` until all clouds are done.

    It gives the number that it finished, and their bars. Compiled loops never allocate, so only
    an attempt can ask for more memory, and it can refuse before it does.
    """
    blocks, room = [], 1
    while clouds.total:
        done, bars = attempt(clouds, room)
        blocks.append(bars)
        if done == clouds.total:
            break
        clouds = clouds.after(done)
        room *= 1 if done else 3
    return Bars.concat(blocks)


@stage
def publish(
    out: Barcodes, index: int, draft: Draft, n: int, merged: int, born: int, end: float
) -> bool:
    """Write the diagrams of one cloud of n points. False if there is no room for them.

    Components that are still apart merge at ``end``. Bars are ordered by birth and then by death,
    so that the same cloud gives the same array on every route.
    """
    points, start = out.points, out.used[0]
    if start + n + born > len(points):
        return False
    at = start
    if out.h0:
        for i in range(n):
            death = draft.merges[i] if i < merged else end if i < n - 1 else np.inf
            points[Word(at), 0], points[Word(at), 1] = 0.0, np.sqrt(death) if out.squared else death
            at += death > 0
        out.counts[index, 0], start = at - start, at
    if out.h1:
        for i in range(born):
            birth, death = draft.cycles[i, 0], draft.cycles[i, 1]
            if out.squared:
                birth, death = np.sqrt(birth), np.sqrt(death)
            points[Word(at), 0], points[Word(at), 1] = birth, death
            at += birth < death
        for i in range(start + 1, at):
            j = i
            while (
                j > start and points[j - 1, 0] == points[j, 0] and points[j - 1, 1] > points[j, 1]
            ):
                points[j - 1, 1], points[j, 1] = points[j, 1], points[j - 1, 1]
                j -= 1
        out.counts[index, -1] = at - start
    out.used[0] = at
    return True

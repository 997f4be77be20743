"""Relations as bit vectors over the generators, and their reduction in all windows together.

In each window a relation is reduced by earlier ones until its youngest generator has no killer
yet. A sum holds for as long as all its terms do, so it is made once for a whole run of windows.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tdaflow.core.bits import ZERO, Word, Words, add, highest, words_for
from tdaflow.core.jit import Floats, Ints, part, stage
from tdaflow.filtrations.rips.barcodes import Draft
from tdaflow.filtrations.rips.edges import join
from tdaflow.filtrations.rips.presentation import APEX, FIRST, HIGH, LAST, LOW, Presentation
from tdaflow.filtrations.rips.sorting import ends

USED, REDUCED = range(2)
PIVOT, UNTIL, SOURCE = range(3)


class Chains(NamedTuple):
    """Sums of generators. The first rows are the generators themselves."""

    rows: Words
    notes: NDArray[np.int32]
    """For a row that is a sum of relations: its PIVOT, which is its youngest generator or -1, the
    window UNTIL which all its terms hold, and the SOURCE row that it was reduced from."""
    deaths: Floats
    """For a row that kills, the length of its last relation."""
    killers: NDArray[np.uint32]
    """By generator and window, the row that has it as pivot there, or 0."""
    state: Ints
    """The rows that are USED, and the relations that are REDUCED."""
    forest: Ints

    @classmethod
    def empty(cls, span: int, windows: int, generators: int, rows: int) -> Self:
        return cls(
            np.empty((rows, words_for(generators)), Word),
            np.empty((rows, 3), np.int32),
            np.empty(rows),
            np.empty((generators, windows), np.uint32),
            np.zeros(2, np.int64),
            np.empty(span, np.int64),
        )

    @staticmethod
    def nbytes(windows: int, generators: int, rows: int) -> float:
        return rows * (8 * words_for(generators) + 20) + 4 * generators * windows


@stage
def reduce(chains: Chains, group: Presentation, stack: Ints) -> bool:
    """Let each new relation kill what it can. False if the rows run out."""
    rows, table, generators = chains.rows, group.relations.table, group.generators.size[0]
    words = (generators + 63) >> 6
    if not chains.state[USED]:
        for g in range(generators):
            for word in range(words):
                rows[g, word] = ZERO
            add(rows, g, g)
            for window in range(chains.killers.shape[1]):
                chains.killers[g, window] = 0
        chains.state[USED] = generators
    for r in range(chains.state[REDUCED], group.relations.size[0]):
        u, v, x = table[HIGH, r], table[LOW, r], table[APEX, r]
        sides = (_edge(u, v), _edge(u, x), _edge(v, x))
        for side in sides:
            if not _substitute(chains, group, side, words, stack):
                return False
        row = chains.state[USED]
        a, b, c = group.paths[u, v], group.paths[ends(sides[1])], group.paths[ends(sides[2])]
        _sum(rows, a, b, row, words)
        chains.notes[row, PIVOT] = _sum(rows, row, c, row, words)
        if not _kill(chains, table[FIRST, r], table[LAST, r], group.relations.lengths[r]):
            return False
    chains.state[REDUCED] = group.relations.size[0]
    return True


@part
def _kill(chains: Chains, first: int, last: int, length: float) -> bool:
    """Reduce the first unused row in each of its windows. False if the rows run out."""
    notes, killers = chains.notes, chains.killers
    # Rows from `kept` on have killed nothing, so they may be overwritten. They form a stack.
    row = kept = chains.state[USED]
    window = np.int64(first)
    notes[row, UNTIL] = last
    while window <= last:
        while notes[Word(row), UNTIL] < window:  # Undo the sums whose terms have expired.
            row = notes[Word(row), SOURCE]
        pivot, until = notes[Word(row), PIVOT], notes[Word(row), UNTIL]
        while pivot >= 0 and killers[Word(pivot), Word(window)]:
            killer = killers[Word(pivot), Word(window)]
            # A sum needs a new row if the old one is a killer, or will outlast it.
            source, expires_sooner = row, notes[killer, UNTIL] < until
            if expires_sooner or row < kept:
                row, until = max(row + 1, kept), min(until, notes[killer, UNTIL])
                if row == len(notes):
                    return False
                notes[Word(row), UNTIL], notes[Word(row), SOURCE] = until, source
            pivot = _sum(chains.rows, source, killer, row, (pivot >> 6) + 1)
            notes[Word(row), PIVOT] = pivot
        if pivot < 0:  # It kills nothing for as long as this sum holds.
            window = until + 1
            continue
        chains.deaths[Word(row)], kept = length, max(kept, row + 1)
        # It kills until a window in which the pivot is taken, where the reduction goes on.
        while window <= until and not killers[Word(pivot), Word(window)]:
            killers[Word(pivot), Word(window)] = row
            window += 1
    chains.state[USED] = kept
    return True


@part
def _edge(u: int, v: int) -> int:
    return max(u, v) << 16 | min(u, v)


@part
def _substitute(chains: Chains, group: Presentation, edge: int, words: int, stack: Ints) -> bool:
    """Give an edge its row, as the sum of the two that replace it. False if the rows run out."""
    stack[0], depth = edge, 1
    while depth:
        if chains.state[USED] + 1 >= len(chains.rows):  # One is left for the relation.
            return False
        u, v = ends(stack[depth - 1])
        if group.paths[u, v] >= 0:
            depth -= 1
            continue
        left, right = _edge(u, ~group.paths[u, v]), _edge(v, ~group.paths[u, v])
        a, b = group.paths[ends(left)], group.paths[ends(right)]
        if a < 0 or b < 0:
            stack[depth] = left if a < 0 else right
            depth += 1
        else:
            _sum(chains.rows, a, b, chains.state[USED], words)
            group.paths[u, v] = chains.state[USED]
            chains.state[USED] += 1
            depth -= 1
    return True


@part
def _sum(rows: Words, a: int, b: int, target: int, words: int) -> int:
    """Set a row to the sum of two, and return its pivot."""
    top = 0
    for word in range(words):
        bits = rows[Word(target), word] = rows[Word(a), word] ^ rows[Word(b), word]
        top = word if bits else top
    return highest(rows[Word(target), Word(top)], top)


@part
def read(
    chains: Chains, group: Presentation, window: int, draft: Draft, connected: bool
) -> tuple[int, int, bool]:
    """Draft the bars of one window. Returns its merges, its cycles, and whether all those died.

    A generator that is killed closes a cycle. If the window is known to be ``connected``, the
    rest are its spanning tree as soon as they are few enough, which spares a union-find.
    """
    table, lengths = group.generators.table, group.generators.lengths
    merged = born = live = 0
    chains.deaths[0] = np.inf  # Row 0 stands for no killer.
    for u in range(window * group.step, window * group.step + group.points):
        chains.forest[Word(u)] = u
    for g in range(group.generators.size[0]):
        killer = chains.killers[g, Word(window)]
        held = (table[FIRST, g] <= window) & (window <= table[LAST, g])
        merges = held & (killer == 0)
        if not connected and merges:
            merges = join(chains.forest, table[HIGH, g], table[LOW, g])
            live += not merges
        # Writing both outcomes is quicker than a branch that cannot be predicted.
        draft.merges[Word(merged)] = draft.cycles[Word(born), 0] = lengths[g]
        draft.cycles[Word(born), 1] = chains.deaths[killer]
        merged += merges
        born += held ^ merges
    return merged, born, not live and merged < group.points

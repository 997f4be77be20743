"""A stable radix sort of edges by length, in time linear in their number.

An edge keeps its two ends in its low 32 bits. The bits above hold a *tag*, a coarse rank of its
length. Two counting passes order a run of edges by tag, and each run of equal tags is then
sorted in the same way, on the finer scale of its own lengths.
"""

from tdaflow.core.bits import Word, highest
from tdaflow.core.jit import Ints, part, stage

_DIGIT = 11
RADIX = 2**_DIGIT
_SHORT_RUN = 24


@part
def ends(edge: int) -> tuple[int, int]:
    """The higher and the lower vertex."""
    return edge >> 16 & 0xFFFF, edge & 0xFFFF


@stage
def sort_edges(keys: Ints, edges: Ints, count: int, spare: Ints, tallies: Ints) -> None:
    """Sort the first ``count`` edges, whose tags are all zero."""
    start = 0
    while start < count - 1:
        end = start + 1
        while end < count and edges[Word(end)] >> 32 == edges[Word(start)] >> 32:
            end += 1
        if end - start > _SHORT_RUN and _distribute(keys, edges[start:end], spare, tallies):
            continue
        for i in range(start + 1, end):
            edge, at = edges[i], i
            while at > start and keys[ends(edges[at - 1])] > keys[ends(edge)]:
                edges[at] = edges[at - 1]
                at -= 1
            edges[at] = edge
        start = end


@stage
def _distribute(keys: Ints, run: Ints, spare: Ints, tallies: Ints) -> bool:
    """Tag a run afresh and order it by tag. False if all its lengths are equal."""
    least = least_positive = 2**63 - 1
    most = 0
    for i in range(len(run)):
        key = spare[i] = keys[ends(run[i])]
        least, most = min(least, key), max(most, key)
        least_positive = min(least_positive, key if key else least_positive)
    if least == most:
        return False

    # Zero has a tag of its own, or it would stretch the scale over a thousand powers of two.
    origin = least_positive - 1
    digit = min(_DIGIT, highest(Word(len(run))) // 2 + 4)
    shift = max(0, highest(Word(most - origin)) + 1 - 2 * digit)
    mask = (1 << digit) - 1
    for i in range(mask + 2):
        tallies[0, i] = tallies[1, i] = 0
    for i in range(len(run)):
        tag = (max(spare[i] - origin, 0) + (1 << shift) - 1) >> shift
        run[i] = tag << 32 | run[i] & 0xFFFFFFFF
        tallies[0, Word(tag & mask)] += 1
        tallies[1, Word(tag >> digit)] += 1

    low = high = 0
    for i in range(mask + 2):
        low, tallies[0, i] = low + tallies[0, i], low
        high, tallies[1, i] = high + tallies[1, i], high
    for i in range(len(run)):
        bucket = Word(run[i] >> 32 & mask)
        spare[Word(tallies[0, bucket])] = run[i]
        tallies[0, bucket] += 1
    for i in range(len(run)):
        bucket = Word(spare[i] >> 32 + digit)
        run[Word(tallies[1, bucket])] = spare[i]
        tallies[1, bucket] += 1
    return True

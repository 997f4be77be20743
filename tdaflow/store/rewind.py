"""Taking back a store's last entries, without writing the others again."""

from copy import deepcopy

from tdaflow.store.commit import Writer
from tdaflow.store.diagrams import cut_blocks
from tdaflow.store.snapshot import Snapshot


def rewind(writer: Writer, length: int) -> int:
    """Let the next append follow at most ``length`` entries of the last commit. Says how many.

    Diagrams are kept in whole blocks. What is kept becomes a new generation, whose chunks are
    links to the old ones where a disk has links. Only the append's commit publishes it. If
    nothing can be kept, as of a matrix, nothing happens.
    """
    old = writer.current
    if old is None or "matrix" in old.record:
        return 0
    cut = Snapshot(old.place, *deepcopy((old.arrays, old.attrs, old.record)))
    length = min(length, old.length)
    if old.record["kind"] == "diagrams" and length > 0:
        length = cut_blocks(cut, length)
    if length <= 0:
        return 0
    cut.shorten(old.record["along"], length)
    new = writer.new_generation(cut.arrays, cut.attrs, cut.record)
    pairs = [
        (cut.array(name).key(index), new.array(name).key(index))
        for name in cut.arrays
        for index in cut.chunks(name)
    ]
    writer.place.each(lambda keys: writer.place.copy(*keys, writer.fence), pairs)
    writer.rewound = new
    return length

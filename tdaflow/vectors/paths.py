"""The paths that a diagram can be made into. Each starts at the origin, and time comes first."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tdaflow.core.bars import Bars, offsets_of
from tdaflow.core.jit import Floats, Ints, jit, loop
from tdaflow.core.landscapes import landscapes
from tdaflow.core.memory import require_memory
from tdaflow.core.sorting import longest_first
from tdaflow.core.steps import steps


class Paths(NamedTuple):
    """Path ``i`` is made of the arcs ``offsets[i]`` to ``offsets[i + 1]``.

    As s goes from 0 to 1 along an arc, its velocity is ``move + (s - 1/2) bend``.
    """

    moves: Floats
    bends: Floats
    offsets: Ints


def envelope(bars: Bars) -> Paths:
    """Through (rank, birth, death) of each bar, by falling lifetime and then by rising birth."""
    ranks = np.arange(len(bars.points)) - bars.offsets[bars.owners] + 1
    bars = bars.upright()
    return _through(np.column_stack([ranks, bars.points[longest_first(bars)]]), bars.offsets)


def staircase(bars: Bars, span: tuple[float, float]) -> Paths:
    """Along the graph of the step function that counts the bars, risers included."""
    points = np.where(bars.points > span[1], np.inf, np.maximum(bars.points, span[0]))
    corners, offsets = steps(replace(bars, points=points))
    # A last step of no height, at the end of the span, follows those of each diagram.
    heights = np.where(np.diff(offsets), np.append(0, corners[:, 1])[offsets[1:]], 0)
    ends = np.column_stack([np.full(len(bars), span[1]), heights])
    corners = np.insert(corners, offsets[1:], ends, axis=0) - (span[0], 0)
    diagonal = _through(corners, offsets + np.arange(len(offsets)))
    moves = (diagonal.moves[:, None, :] * np.eye(2)).reshape(-1, 2)
    return Paths(moves, np.zeros_like(moves), 2 * diagonal.offsets)


def landscape(bars: Bars, span: tuple[float, float], layers: int) -> Paths:
    """Through (t, λ_1(t), λ_2(t), ...)."""
    return _through(*_vertices(bars, span, layers))


def integrated_landscape(bars: Bars, span: tuple[float, float], layers: int) -> Paths:
    """Through (t, ∫λ_1, ∫λ_2, ...), which is made of parabolas."""
    vertices, offsets = _vertices(bars, span, layers)
    changes = _changes(vertices, offsets)
    _integrate_arcs(vertices, changes)
    return Paths(vertices, changes, offsets)


def _through(vertices: Floats, offsets: Ints) -> Paths:
    return Paths(_changes(vertices, offsets), np.zeros(vertices.shape), offsets)


@jit
def _changes(vertices: Floats, offsets: Ints) -> Floats:
    """Each vertex less the one before it in its path, which starts at the origin."""
    changes = vertices.copy()
    for path in range(len(offsets) - 1):
        for row in range(offsets[path] + 1, offsets[path + 1]):
            for axis in range(vertices.shape[1]):
                changes[row, axis] -= vertices[row - 1, axis]
    return changes


@loop
def _integrate_arcs(vertices: Floats, changes: Floats) -> None:
    """Overwrite straight arcs with the moves and bends of their integrals over time."""
    for row in range(len(vertices)):
        duration = changes[row, 0]
        vertices[row, 0], changes[row, 0] = duration, 0.0
        for axis in range(1, vertices.shape[1]):
            vertices[row, axis] = duration * (vertices[row, axis] - changes[row, axis] / 2)
            changes[row, axis] *= duration


def _vertices(bars: Bars, span: tuple[float, float], layers: int) -> tuple[Floats, Ints]:
    exact = landscapes(bars, layers)
    rows = len(exact.points) + 2 * len(bars)
    require_memory(24 * rows * (1 + layers), f"A path through {layers} layers", "Use fewer layers.")
    vertices = np.zeros((rows, 1 + layers))
    offsets = offsets_of(_align(*exact, *span, vertices))
    return vertices[: offsets[-1]], offsets


@jit
def _align(
    points: Floats, offsets: Ints, layers: Ints, low: float, high: float, out: Floats
) -> Ints:
    """Write all layers' heights at the span's ends and every breakpoint between. Count the rows."""
    counts, row = np.zeros(len(layers) - 1, np.int64), 0
    ahead = offsets[:-1].copy()  # For each layer, its first breakpoint after the present time.
    for diagram in range(len(counts)):
        time = low
        while True:
            out[row, 0], following = time - low, high
            for layer in range(layers[diagram], layers[diagram + 1]):
                while ahead[layer] < offsets[layer + 1] and points[ahead[layer], 0] <= time:
                    ahead[layer] += 1
                at = ahead[layer]
                if at < offsets[layer + 1]:
                    following = min(following, points[at, 0])
                if offsets[layer] < at < offsets[layer + 1]:
                    share = (time - points[at - 1, 0]) / (points[at, 0] - points[at - 1, 0])
                    height = (1 - share) * points[at - 1, 1] + share * points[at, 1]
                    out[row, 1 + layer - layers[diagram]] = height
            row, counts[diagram] = row + 1, counts[diagram] + 1
            if time == high:
                break
            time = following
    return counts

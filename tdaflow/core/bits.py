"""Sets as rows of 64-bit words."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from tdaflow.core.jit import part

Word = np.uint64
Words = NDArray[np.uint64]
ZERO, ONE = Word(0), Word(1)


def _zero_count(instruction: str) -> Any:
    """LLVM's count of the zeros at one end of a word, which is 64 for an empty one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero_is_undefined = context.get_constant(types.boolean, False)
        return getattr(builder, instruction)(arguments[0], zero_is_undefined)

    return intrinsic(lambda context, bits: (types.int64(types.uint64), emit))


_leading_zeros, _trailing_zeros = _zero_count("ctlz"), _zero_count("cttz")


def words_for(members: int) -> int:
    """How many words hold a set with this many possible members."""
    return (members + 63) // 64


def prefixes(members: int) -> Words:
    """Row ``i`` is the set of all members below ``i``."""
    filled = np.arange(members + 1)[:, None] - 64 * np.arange(words_for(members))
    return (ONE << filled.clip(0, 64).astype(Word)) - ONE


@part
def lowest(bits: Word, word: int = 0) -> int:
    """The least member in the bits of this word."""
    return 64 * word + _trailing_zeros(bits)


@part
def highest(bits: Word, word: int = 0) -> int:
    """The greatest member in the bits of this word, or the one before the word if it is empty."""
    return 64 * word + 63 - _leading_zeros(bits)


@part
def add(sets: Words, row: int, member: int) -> None:
    sets[Word(row), Word(member >> 6)] |= ONE << Word(member & 63)

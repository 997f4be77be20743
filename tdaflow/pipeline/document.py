"""YAML as plain data, which remembers the line of every key for the sake of errors."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from tdaflow.core.errors import SpecError

Keys = tuple[str | int, ...]

MOST_BYTES = 2**20
MOST_VALUES = 200_000
"""Counted with aliases expanded, which a few lines can otherwise turn into billions."""

# YAML 1.2's scalars. PyYAML's own are 1.1's, where 1e-3 is text, `no` is false and 12:30 is 750.
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,30})")
_REAL = re.compile(r"[-+]?((\d+\.\d*|\.\d+)(e[-+]?\d+)?|\d+e[-+]?\d+|\.inf)")
_VARIABLE = re.compile(r"\$(\$)(?=\{)|\$\{(\w+)(?::-([^}]*))?\}")


class Document:
    """A YAML file. Repeated keys and tags are refused."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._lines: dict[Keys, int] = {(): 1}
        try:
            if self.path.stat().st_size > MOST_BYTES:
                raise SpecError(f"{path} is over a megabyte, so it is no catalog or pipeline.")
            root = yaml.compose(self.path.read_bytes(), yaml.BaseLoader)
            self.data = None if root is None else self._value(root, ())
        except OSError as error:
            raise SpecError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
        except yaml.MarkedYAMLError as error:
            # Not the error's own text, which quotes the line, and the line may hold a secret.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = re.sub(r"(alias|handle) '.*", r"\1", str(error.problem))
            raise SpecError(f"{path}, line {line}: this is not YAML: {problem}.") from None
        except (yaml.YAMLError, RecursionError):
            raise SpecError(f"{path} is not YAML text in UTF-8, or it contains itself.") from None

    def error(self, keys: Keys, message: str) -> SpecError:
        """An error that names the line of the deepest of these keys that is in the file."""
        while keys not in self._lines:
            keys = keys[:-1]
        return SpecError(f"{self.path}, line {self._lines[keys]}: {message}")

    @contextmanager
    def at(self, *keys: str | int) -> Iterator[None]:
        """Give file and line to errors about what lies under these keys."""
        try:
            yield
        except SpecError as error:
            raise self.error((*keys, *error.path), str(error)) from None

    def _value(self, node: yaml.Node, keys: Keys) -> Any:
        if len(self._lines) > MOST_VALUES:
            raise SpecError(
                f"{self.path} expands to over {MOST_VALUES:,} values. Use fewer aliases."
            )
        if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map"):
            raise self.error(keys, "tags are not read. Put text that begins with ! in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self._child(item, item, (*keys, i)) for i, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(keys, "a key must be a name. Put ${...} and {...} text in quotes.")
            if key.value in mapping:
                raise SpecError(
                    f"{self.path}, line {key.start_mark.line + 1}: the key {key.value!r} is "
                    f"repeated from line {self._lines[*keys, key.value]}. Keep one of them."
                )
            mapping[key.value] = self._child(key, value, (*keys, key.value))
        return mapping

    def _child(self, head: yaml.Node, node: yaml.Node, keys: Keys) -> Any:
        self._lines[keys] = head.start_mark.line + 1
        return self._value(node, keys)


def scalar(text: str) -> Any:
    """The value of unquoted text.

    >>> [scalar(text) for text in ("1e-3", "no", "12:30", "007", "True")]
    [0.001, 'no', '12:30', '007', True]
    """
    lower = text.lower()
    if lower in _CONSTANTS:
        return _CONSTANTS[lower]
    if _INTEGER.fullmatch(lower):
        return int(lower)
    return float(lower.replace(".inf", "inf")) if _REAL.fullmatch(lower) else text


def typed(text: str) -> Any:
    """A value from the command line: a scalar, or several in brackets.

    >>> typed("[flow, 2]")
    ['flow', 2]
    """
    if text.startswith("[") and text.endswith("]"):
        return [scalar(item.strip()) for item in text[1:-1].split(",") if item.strip()]
    return scalar(text)


def with_environment(value: Any) -> Any:
    """The data with ``${NAME}`` and ``${NAME:-default}`` filled in. ``$${`` stands for ``${``."""
    if isinstance(value, dict):
        return {key: with_environment(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_environment(item) for item in value]
    return _VARIABLE.sub(_lookup, value) if isinstance(value, str) else value


def _lookup(match: re.Match[str]) -> str:
    dollar, name, default = match.groups()
    value = dollar or os.environ.get(name) or default
    if value is None:
        raise SpecError(f"{name} is not set in the environment. Set it, or write ${{{name}:-...}}.")
    return value

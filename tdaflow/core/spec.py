"""Specs, and the registry that gives each its name in YAML and in stored provenance."""

import json
import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from inspect import isabstract
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BeforeValidator, GetCoreSchemaHandler, PlainSerializer, WithJsonSchema
from pydantic_core import CoreSchema

from tdaflow.core.errors import SpecError, choices
from tdaflow.core.model import Model

S = TypeVar("S", bound="Spec")

_BUILT_IN = ("tdaflow.filtrations", "tdaflow.vectors", "tdaflow.distances", "tdaflow.kernels")
_registered: dict[str, type["Spec"]] = {}


class Spec(Model):
    """The parameters of one method. Defining a concrete subclass registers it."""

    yaml_name: ClassVar[str]
    learns: ClassVar[tuple[str, ...]] = ()
    """Fields that must be given, or learned by `tdaflow.fit`, before the spec can be used."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls.yaml_name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
        if isabstract(cls):
            return
        holder = _registered.get(cls.yaml_name, cls)
        if holder.__module__ != cls.__module__:
            raise SpecError(
                f"The name {cls.yaml_name!r} belongs to a spec in {holder.__module__}. "
                f"Rename {cls.__name__} in {cls.__module__}."
            )
        _registered[cls.yaml_name] = cls

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        """The spec of this kind that ``{name: parameters}``, its JSON text or a name stands for."""
        if isinstance(data, cls):
            return data
        if isinstance(data, str):
            data = _parsed(data) if data.startswith("{") else {data: None}
        if not isinstance(data, Mapping) or len(data) != 1:
            raise SpecError(
                f"{data!r:.80} is not a {cls.__name__.lower()}. Give one name with its parameters, "
                f"from: {', '.join(registry(cls))}."
            )
        ((name, params),) = data.items()
        known = registry(cls)
        if name not in known:
            kind = cls.__name__.lower()
            raise SpecError(f"There is no {kind} named {name!r}. {choices(name, known)}", (name,))
        try:
            return known[name].from_params(params)
        except SpecError as error:
            raise SpecError(str(error), (name, *error.path)) from None

    def to_dict(self) -> dict[str, Any]:
        """``{name: parameters}`` as plain JSON data."""
        return {self.yaml_name: json.loads(self.model_dump_json())}

    def __dask_tokenize__(self) -> str:
        # Equal specs can pickle differently.
        return json.dumps(self.to_dict(), sort_keys=True)

    def unset(self) -> list[str]:
        """The fields that are still to be given or learned."""
        return [field for field in self.learns if getattr(self, field) is None]

    def require_fitted(self) -> None:
        """Raise `SpecError` if a field is still to be given or learned."""
        if unset := self.unset():
            passed = ", ".join(f"{field}=..." for field in unset)
            raise SpecError(
                f"{type(self).__name__} has no {' or '.join(unset)}. Pass {passed}, "
                f"or learn {'it' if len(unset) == 1 else 'them'} with tdaflow.fit."
            )


class ByName:
    """Marks a field that holds any spec of a kind: ``Annotated[Descriptor, ByName]``."""

    @classmethod
    def __get_pydantic_core_schema__(
        cls, kind: type[Spec], handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        # The JSON Schema of a kind lists every spec of it, so it is defined once and referred to.
        reference = WithJsonSchema({"kind": kind.__name__})
        parse, dump = BeforeValidator(kind.from_dict), PlainSerializer(Spec.to_dict)
        return handler.generate_schema(Annotated[Any, parse, dump, reference])


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise SpecError(f"{text!r:.80} is not JSON: {error}. Pass a spec or its name.") from None


def given(value: Any) -> Any:
    """A field that is known to be set, since `require_fitted` has passed."""
    return value


def registry(kind: type[S]) -> dict[str, type[S]]:
    """Every spec of a kind by name: the built-in ones, and those of installed packages."""
    _import_specs()
    return {name: cls for name, cls in sorted(_registered.items()) if issubclass(cls, kind)}


@cache
def _import_specs() -> None:
    for module in _BUILT_IN:
        import_module(module)
    for entry in entry_points(group="tdaflow.specs"):
        entry.load()

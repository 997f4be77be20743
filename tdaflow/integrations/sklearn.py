"""scikit-learn transformers around specs. Users import them from `tdaflow.sklearn`."""

# ruff: noqa: N803 (scikit-learn calls its input X)

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tdaflow import lazy
from tdaflow.core.errors import InputError, SpecError, choices
from tdaflow.core.jit import Floats
from tdaflow.core.model import Model
from tdaflow.distances.base import Measure
from tdaflow.filtrations.base import Filtration
from tdaflow.lazy.describe import named_descriptors
from tdaflow.lazy.diagrams import Diagrams, as_diagrams
from tdaflow.lazy.evaluation import feature_rows
from tdaflow.lazy.features import as_dataset, column_names, wide_arrays
from tdaflow.lazy.pairs.summed import summed_matrix
from tdaflow.lazy.persistence import computed_persistence


class _SpecEstimator(BaseEstimator):
    """An estimator of one parameter, ``spec``, whose fields are its nested parameters."""

    def __init__(self, spec: Any) -> None:
        self.spec = spec

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(_walk("spec", self.spec)) if deep else {"spec": self.spec}

    def set_params(self, **params: Any) -> Self:
        self.spec = _changed({"spec": self.spec}, params)["spec"]
        return self

    def _require_fitted(self) -> None:
        if "spec_" not in vars(self):  # scikit-learn's test takes longer than a small transform.
            check_is_fitted(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags


class Persistence(TransformerMixin, _SpecEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """From series, clouds, images or graphs to `Diagrams`, which the next step takes.

    Parameters
    ----------
    spec
        A filtration.

    Examples
    --------
    >>> import tdaflow as tda
    >>> from sklearn.pipeline import make_pipeline
    >>> from tdaflow.sklearn import Persistence, Vectoriser
    >>> model = make_pipeline(Persistence(tda.Rips()), Vectoriser(tda.TotalPersistence()))
    >>> model.fit_transform([[(0, 0), (3, 0), (3, 4), (0, 4)]])
    array([[10.,  1.]])
    >>> model.get_feature_names_out().tolist()
    ['total_persistence_homology=0', 'total_persistence_homology=1']
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the embedding, if the filtration leaves it unset."""
        self.spec_ = lazy.fit(Filtration.from_dict(self.spec), _items(X))
        return self

    def transform(self, X: Any) -> Diagrams:
        """The diagrams of what `tdaflow.persistence` takes, or of a table with a series a row."""
        return computed_persistence(_items(X), getattr(self, "spec_", self.spec))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """A name for each of a sample's diagrams."""
        homology = Filtration.from_dict(self.spec).homology
        return np.array([f"homology={k}" for k in homology], object)

    def set_output(self, *, transform: Any = None) -> Self:
        """Diagrams are no table, so only the later steps of a pipeline heed this."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _items(X: Any) -> Any:
    data = X.to_numpy() if isinstance(X, (pd.DataFrame, pd.Series)) else X
    if isinstance(X, pd.DataFrame) and data.dtype == object:  # NumPy makes no NaN of pandas' NA.
        data = np.where(pd.isna(data), np.nan, data)
    return list(data) if isinstance(data, np.ndarray) else data


class Vectoriser(TransformerMixin, _SpecEstimator):
    """From diagrams to a row of features for each entry of their first dimension.

    Parameters
    ----------
    spec
        A descriptor, or a mapping from names to descriptors.

    Attributes
    ----------
    spec_
        The same, with what was unset learned from the training diagrams.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the unset fields from `Diagrams`, or from a list of arrays."""
        diagrams = _samples(X)
        spec = lazy.fit(self.spec, diagrams, _classes(y))
        self.feature_names_ = _names(diagrams, spec)
        self.spec_, self._layout = spec, diagrams.row_layout()
        return self

    def transform(self, X: Any) -> Floats:
        """The features, which are NaN for a missing diagram."""
        self._require_fitted()
        diagrams = _samples(X)
        is_as_fitted = diagrams.row_layout() == self._layout
        if not is_as_fitted and _names(diagrams, self.spec_) != self.feature_names_:
            raise InputError(
                "These diagrams give other features than those that Vectoriser was fitted to. "
                "Give them the same homology, and the same other dimensions."
            )
        return feature_rows(diagrams, named_descriptors(self.spec_).values())

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """`fit` and `transform`, which read a list of arrays only once."""
        diagrams = _samples(X)
        return self.fit(diagrams, y).transform(diagrams)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """A name such as ``betti_curve_homology=1_filtration=0.5`` for each column."""
        self._require_fitted()
        return np.array(self.feature_names_, object)


def _names(diagrams: Diagrams, spec: Any) -> list[str]:
    features = as_dataset(lazy.describe(diagrams, spec))
    return column_names(wide_arrays(features, diagrams.dims[:1]), 1)


class Kernel(TransformerMixin, _SpecEstimator):
    """From diagrams to their kernel values, or distances, against the training diagrams.

    It goes before an estimator that takes a precomputed matrix. The matrices of the dimensions
    of homology, and of any other dimension but the first, are added up.

    Parameters
    ----------
    spec
        A kernel or distance.

    Attributes
    ----------
    spec_
        The same, with what was unset learned from the training diagrams.
    diagrams_
        The training diagrams.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the diagrams, and learn the unset fields from them."""
        self.diagrams_ = _samples(X).compute()
        self.spec_ = lazy.fit(Measure.from_dict(self.spec), self.diagrams_, _classes(y))
        return self

    def transform(self, X: Any) -> Floats:
        """A row for each of these samples, and a column for each training sample."""
        self._require_fitted()
        return summed_matrix(_samples(X), self.spec_, self.diagrams_)

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """The symmetric matrix of the training samples, at half the cost of `transform`."""
        self.fit(X, y)
        return summed_matrix(self.diagrams_, self.spec_)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """A name for each training sample."""
        self._require_fitted()
        return np.array([f"{self.spec_.yaml_name}_{i}" for i in range(len(self.diagrams_))], object)


def _samples(data: Any) -> Diagrams:
    diagrams = as_diagrams(data.tolist() if isinstance(data, pd.Series) else data)
    if diagrams.dims[:1] in ((), ("homology",)):
        raise InputError(
            f"Samples lie along the first dimension, but these diagrams have {diagrams.sizes}. "
            "Put it first with .transpose(...)."
        )
    return diagrams


def _classes(y: Any) -> NDArray[Any] | None:
    """The targets, if they could be classes: one for each sample."""
    return None if np.ndim(y) != 1 or np.any(pd.isna(y)) else np.asarray(y)


def _walk(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    yield path, value
    if isinstance(value, Model | Mapping):
        for name, inner in dict(value).items():
            yield from _walk(f"{path}__{name}", inner)


def _changed(holder: Any, params: Mapping[str, Any]) -> Any:
    """A copy of a spec or mapping. All changes are made at once, so only the end is validated."""
    fields = dict(holder) if isinstance(holder, Model | Mapping) else {}
    nested: dict[str, dict[str, Any]] = defaultdict(dict)
    for path, value in params.items():
        name, _, rest = path.partition("__")
        if name not in fields:
            raise SpecError(f"{holder!r:.80} has no parameter {name!r}. {choices(name, fields)}")
        if rest:
            nested[name][rest] = value
        else:
            fields[name] = value
    fields |= {name: _changed(fields[name], inner) for name, inner in nested.items()}
    return holder.replace(**fields) if isinstance(holder, Model) else fields

"""A scikit-learn transformer."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ._data import Array
from ._learn import decompose, learn

__all__ = ["GappyPCA"]


class GappyPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal component analysis that accepts NaN.

    Parameters
    ----------
    n_components : int or None
        None lets the data decide. Components that the data does not hold come out as zeros.
    method : {"auto", "paper"}
        See `gappykl.learn`. Data without gaps is decomposed directly if `n_components` is given.
    scaling : {"auto", "common", "pixel"}
        Whether the columns share a unit.
    random_state : int, RandomState or None
        Keys the validation and the start.

    Attributes
    ----------
    basis_ : gappykl.Basis
    components_, mean_, explained_variance_, explained_variance_ratio_, noise_variance_, n_components_
        As for `sklearn.decomposition.PCA`.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "auto",
        scaling: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.scaling = scaling
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: ArrayLike, reset: bool) -> Array:
        least = 2 if reset else 1
        values: Array = validate_data(
            self,
            X,
            reset=reset,
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan",
            ensure_min_samples=least,
        )
        return values

    def fit(self, X: ArrayLike, y: object = None) -> GappyPCA:
        values = self._checked(X, reset=True)
        if self.n_components is not None and not np.isnan(values).any():
            basis = decompose(values, self.n_components)
        else:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
            basis = learn(
                values,
                modes=self.n_components,
                method=self.method,
                scaling=self.scaling,
                times=None,
                seed=seed,
            ).basis
        self.basis_, self.mean_, self.noise_variance_ = basis, basis.mean, basis.noise**2
        self.n_components_ = self._n_features_out = self.n_components or max(len(basis), 1)
        self.components_ = self._padded(basis.modes.T).T
        self.explained_variance_ = self._padded(basis.eigenvalues) * len(values) / (len(values) - 1)
        self.explained_variance_ratio_ = self._padded(basis.explained_variance)
        return self

    def _padded(self, values: Any) -> Array:
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, self.n_components_ - len(self.basis_))])

    def transform(self, X: ArrayLike) -> Array:
        """The coefficients of each row's shrunk fit."""
        check_is_fitted(self)
        values = self._checked(X, reset=False)
        return self._padded(self.basis_.fit(values).coefficients).astype(values.dtype, copy=False)

    def inverse_transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        coefficients = check_array(X)
        if coefficients.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {coefficients.shape[1]} columns, but there are {self.n_components_} components"
            )
        return self.basis_.reconstruct(coefficients[:, : len(self.basis_)])

    def fill(self, X: ArrayLike) -> Array:
        """X with its gaps filled."""
        check_is_fitted(self)
        return self.basis_.fit(self._checked(X, reset=False)).filled

"""The user's scikit-learn estimator, called by that library's conventions."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy import sklearn

from vtecore.arrays import Floats, Ints
from vtecore.inputs.encoding import encode
from vtecore.inputs.refusal import Refusal
from vtecore.inputs.values import Column
from vtecore.inputs.wording import counted
from vtecore.variance.nuisances import two_valued
from vtecore.variance.records import TreatmentSample

# An estimator with one of these settings encodes categories itself.
ENCODERS = ("categories", "categorical_features", "enable_categorical")


class UsersLearner:
    """Fits a fresh, seeded copy of `model` to some rows, and predicts the outcome of others."""

    def __init__(
        self, model: Any, columns: Sequence[Column], sample: TreatmentSample, seed: int
    ) -> None:
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise Refusal(
                f"learner is {model!r}.", "Give a regressor with fit and predict, such as Ridge()."
            )
        self.sample, self.model = sample, _unfitted(model)
        if self.model is model:
            raise Refusal(
                "The learner is frozen, so it cannot be fitted to each arm.",
                "Give the estimator inside it.",
            )
        _seed(self.model, seed % 2**32)
        self.is_classifier = hasattr(model, "__sklearn_tags__") and sklearn.base.is_classifier(
            model
        )
        if self.is_classifier and not (
            two_valued(sample.outcome) and hasattr(model, "predict_proba")
        ):
            raise Refusal(
                f"The learner {type(model).__name__} is a classifier, which serves only if the "
                "outcome has two values and it has predict_proba.",
                "Give a regressor.",
            )
        frame = _frame(columns, _settings(model), len(sample.outcome))
        # Only scikit-learn's conventions promise that a frame is understood.
        self.covariates = frame if hasattr(model, "get_params") else frame.to_numpy()

    def __call__(self, train: Ints, test: Ints) -> Floats:
        outcome = self.sample.outcome[train]
        if np.ptp(outcome) == 0 or not self.covariates.shape[1]:
            return np.full(len(test), outcome.mean())
        model, rows = _unfitted(self.model), getattr(self.covariates, "iloc", self.covariates)
        low, high = outcome.min(), outcome.max()
        model.fit(
            rows[train],
            (outcome == high) * 1 if self.is_classifier else outcome,
            **self._extras(train),
        )
        if self.is_classifier:
            predicted = low + (high - low) * model.predict_proba(rows[test])[:, 1]
        else:
            predicted = np.ravel(model.predict(rows[test]))
        if failed := int(np.sum(~np.isfinite(predicted))):
            raise Refusal(
                f"The learner made {counted(failed, 'prediction')} that are not finite.",
                "Try another.",
            )
        return np.asarray(predicted, dtype=float)

    def _extras(self, rows: Ints) -> dict[str, Any]:
        """The weights and the groups, under the names by which `fit` passes them on."""
        sample = self.sample
        extras: dict[str, Any] = {}
        if np.ptp(sample.weights) > 0:
            extras[_route(self.model, "sample_weight")] = sample.weights[rows]
        splitters = (v for k, v in _settings(self.model).items() if k.split("__")[-1] == "cv")
        if sample.clusters is not None and any("Group" in type(cv).__name__ for cv in splitters):
            extras[_route(self.model, "groups")] = sample.clusters[rows]
        return extras


def _route(model: Any, name: str) -> str:
    """The keyword that carries `name` to the estimator at the end of any pipelines and searches."""
    if hasattr(model, "get_metadata_routing") and sklearn.get_config()["enable_metadata_routing"]:
        return name
    if hasattr(model, "steps"):
        step, last = model.steps[-1]
        return f"{step}__{_route(last, name)}"
    parameters = inspect.signature(model.fit).parameters
    if name in parameters:
        return name
    if any(one.kind is one.VAR_KEYWORD for one in parameters.values()):
        inner = getattr(model, "estimator", None) or getattr(model, "regressor", None)
        return name if inner is None or name == "groups" else _route(inner, name)
    raise Refusal(
        f"The learner {type(model).__name__} takes no {name}.",
        "Choose one that does" + (", or leave out the weights." if name != "groups" else "."),
    )


def _unfitted(model: Any) -> Any:
    return sklearn.clone(model) if hasattr(model, "get_params") else copy.deepcopy(model)


def _settings(model: Any) -> dict[str, Any]:
    return dict(model.get_params()) if hasattr(model, "get_params") else {}


def _seed(model: Any, seed: int) -> None:
    """Fix every random state that was left open, in nested estimators and in their splitters."""
    for part in _nested([model, *_settings(model).values()]):
        if getattr(part, "random_state", seed) is None:
            part.random_state = seed


def _nested(value: Any) -> Iterator[Any]:
    """Everything inside any lists, tuples and grids."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _nested(item)
    else:
        yield value


def _frame(columns: Sequence[Column], settings: dict[str, Any], rows: int) -> pd.DataFrame:
    """The covariates by name. A category becomes 0/1 columns, unless the learner asks for it."""
    named = {value for value in _nested(settings) if isinstance(value, str)}
    encodes = any(key.split("__")[-1] in ENCODERS and value for key, value in settings.items())
    frame: dict[str, Any] = {}
    for column in columns:
        if column.labels is None:
            frame[column.name] = column.values
        elif encodes or column.name in named:
            frame[column.name] = pd.Categorical.from_codes(
                column.values.astype(int), pd.Index(column.labels)
            )
        else:
            dummies = encode("covariates", [column], rows, [])
            frame |= zip(dummies.names, dummies.values.T, strict=True)
    return pd.DataFrame(frame, index=range(rows))

"""For checks: mark a classifier by its predictions, and explain a miss by its settings."""

from functools import cached_property
from typing import Any

import numpy as np

from grader.checks.exam import Exam, Mistake, Remote, StudentError
from grader.results import as_array, close, describe


class ModelTrial:
    """The `model` that the student's `call` returned, tried on the rows `X`.

    It is right if its `predict_proba` gives `expected`. Otherwise its class must be called `kind`.
    """

    def __init__(self, model: Any, call: str, kind: str, X: Any, expected: np.ndarray) -> None:
        self.model, self.call, self.kind = model, call, kind
        self.is_right, self.is_fitted = False, True
        try:
            if isinstance(model, Remote):
                got = as_array(model.call("predict_proba", X), expected.shape)
                self.is_right = close(np.nan_to_num(got, nan=-1), np.nan_to_num(expected, nan=-1))
        except StudentError as failure:
            self.is_fitted = failure.error != "NotFittedError"
        if not self.is_right and not self.settings:
            advice = f"Return an object of class {kind}, not {describe(model)}."
            raise Mistake("not the model asked for", advice)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The model's `get_params()`, or nothing if it is of another class."""
        is_of_kind = isinstance(self.model, Remote) and self.model.kind == self.kind
        settings = self.model.call("get_params") if is_of_kind else None
        return settings if isinstance(settings, dict) else {}

    def setting(self, path: str) -> Any:
        """A setting such as `cv`, or its attribute `cv.n_splits`. An object gives its class."""
        name, _, attribute = path.partition(".")
        value = self.settings.get(name)
        if attribute:
            value = value.get(attribute) if isinstance(value, Remote) else None
        return value.kind if isinstance(value, Remote) else value

    def expect(self, path: str, wanted: Any, name: str, advice: str) -> None:
        """Report the mistake `name` if the predictions are wrong, and this setting is too."""
        if not self.is_right and not np.array_equal(got := self.setting(path), wanted):
            short = path.rpartition("__")[2]
            shown = f"{self.call} has {short}={got!r}; it should have {short}={wanted!r}."
            raise Mistake(name, f"{advice}\n{shown}")

    def expect_fit(self, exam: Exam) -> None:
        """Report an unfitted model, or wrong predictions that no earlier mistake explains."""
        if not self.is_fitted:
            shown = f"{self.call}.predict_proba(X) raises NotFittedError."
            raise Mistake("unfitted model", f"Call `.fit(X, y)` before you return it.\n{shown}")
        if not self.is_right and not any(mistake for _, mistake in exam.outcomes):
            advice = (
                "Fit on all of X and y, in their order. Use every argument, and leave every other "
                f"setting at its default.\n{self.call} gives other forecasts than that."
            )
            raise Mistake("other forecasts than expected", advice)

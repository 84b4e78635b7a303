"""A classifier's labels."""

import numpy as np
from sklearn.utils.multiclass import type_of_target


def encode_labels(y: np.ndarray, *, many: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's position among them. `many` allows more than two."""
    kind = type_of_target(y)
    if kind not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: {kind}. A classifier needs class labels in y.")
    classes = np.unique(y)
    if len(classes) > 2:
        if many:
            return classes, np.searchsorted(classes, y)
        raise ValueError(
            f"Only binary classification is supported. y has {len(classes):,} labels. If they are "
            "counts, pass y > 0; if they are classes, fit a model for each, on y == label."
        )
    if len(classes) == 1:
        if classes[0] not in (0, 1):
            raise ValueError(
                f"y holds one class, {classes.tolist()[0]!r}, so the other label is unknown. "
                "Code the outcomes as 0 and 1 to get a constant forecast."
            )
        classes = np.array([0, 1], dtype=y.dtype)
    return classes, (y == classes[1]).astype(int)


def has_one_class(y: np.ndarray) -> bool:
    return bool(y.min() == y.max())


def both_classes(p: np.ndarray) -> np.ndarray:
    """Both columns of `predict_proba`, from the probability of the second class."""
    return np.column_stack([1 - p, p])

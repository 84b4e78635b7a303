"""Our folds beside stemflow's."""

import os
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from stemflow_ext import model_selection
from stemflow_ext.calibration import (
    space_time_blocks,
)

# Importing stemflow silences every warning and sets thread variables.
with warnings.catch_warnings(), mock.patch.dict(os.environ):
    ST_KFold = pytest.importorskip("stemflow.model_selection").ST_KFold

pytestmark = pytest.mark.filterwarnings(r"ignore::UserWarning:stemflow\..*")


@pytest.mark.parametrize(("spatial", "temporal"), [(5, 4), (3, 10)])
def test_blocks_are_those_of_st_kfold(spatial, temporal):
    """With a fold for each block, it does not matter that ours are dealt in another way."""
    places = np.random.default_rng(0).uniform([-20, 0, 1], [20, 20, 366], (500, 3))
    X = pd.DataFrame(places, columns=["longitude", "latitude", "DOY"])
    n_blocks = space_time_blocks(places, spatial, temporal, None).max() + 1
    options = {"Spatio_blocks_count": spatial, "Temporal_blocks_count": temporal}
    ours, theirs = (
        sorted(list(rows) for _, rows in cv(n_splits=int(n_blocks), **options).split(X))
        for cv in (model_selection.ST_KFold, ST_KFold)
    )
    assert ours == theirs

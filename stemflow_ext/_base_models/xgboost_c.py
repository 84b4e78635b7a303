"""Calls to XGBoost's documented C interface, whose Python wrappers are slow for small stixels.

`Booster.update` compares column names anew for every tree, and `Booster.inplace_predict` spends
three quarters of a one-row call on preparation. These are the C functions that they call.
"""

import ctypes
import json
import threading
import weakref

import numpy as np
from xgboost import Booster, DMatrix, build_info
from xgboost.core import XGBoostError

_LIBRARY = ctypes.CDLL(build_info()["libxgboost"])
_LIBRARY.XGBGetLastError.restype = ctypes.c_char_p
_THREAD = threading.local()
_ARRAY = b'{"data":[%d,true],"shape":[%d,%d],"typestr":"<f4","version":3}'
_OPTIONS = (
    b'{"type":0,"iteration_begin":0,"iteration_end":0,"cache_id":0,"training":false,'
    b'"strict_shape":false,"missing":%s}'
)


def grow(booster: Booster, matrix: DMatrix, n_trees: int) -> None:
    for tree in range(n_trees):
        _check(_LIBRARY.XGBoosterUpdateOneIter(booster.handle, tree, matrix.handle))


def predict(booster: Booster, X: np.ndarray, missing: float) -> np.ndarray:
    """One prediction for each row of a two-dimensional array. XGBoost checks its width."""
    X = np.ascontiguousarray(X, dtype=np.float32)
    shape, n_dims = ctypes.POINTER(ctypes.c_uint64)(), ctypes.c_uint64()
    values = ctypes.POINTER(ctypes.c_float)()
    array = _ARRAY % (X.ctypes.data, *X.shape)
    options = _OPTIONS % json.dumps(float(missing)).encode()
    results = map(ctypes.byref, (shape, n_dims, values))
    _check(_LIBRARY.XGBoosterPredictFromDense(booster.handle, array, options, _proxy(), *results))
    predictions = np.empty(shape[: n_dims.value], dtype=np.float32)
    ctypes.memmove(predictions.ctypes.data, values, predictions.nbytes)
    return predictions if len(X) else predictions.ravel()


def _proxy() -> ctypes.c_void_p:
    """This thread's stand-in for a DMatrix, which XGBoost would create for each prediction."""
    if not hasattr(_THREAD, "proxy"):
        _THREAD.proxy = ctypes.c_void_p()
        _check(_LIBRARY.XGProxyDMatrixCreate(ctypes.byref(_THREAD.proxy)))
        weakref.finalize(
            _THREAD.proxy, _LIBRARY.XGDMatrixFree, ctypes.c_void_p(_THREAD.proxy.value)
        )
    return _THREAD.proxy


def _check(status: int) -> None:
    if status:
        raise XGBoostError(_LIBRARY.XGBGetLastError().decode())

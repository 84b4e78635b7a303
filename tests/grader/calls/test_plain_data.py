"""What a check sends arrives intact, and what is not plain data stays with the student."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from grader import Build, Exam, Mistake, StudentError
from grader.calls.messages import Reply
from grader.calls.responder import Responder


def exam_of(function, folder=None):
    respond = Responder({"f": function})

    def ask(request):
        return Reply.parse(
            json.loads(json.dumps(respond(json.loads(json.dumps(request))), default=vars))
        )

    return Exam(np.random.default_rng(0), folder, "f", ask, {})


def echo(value):
    return exam_of(lambda x: x).call(value)


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
nested = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(scalars, inner)
)


@given(nested)
def test_python_values_come_back_equal(value):
    assert echo(value) == value


@given(
    st.sampled_from(["bool", "int64", "uint8", "float32", "float64", "datetime64[s]"]).flatmap(
        lambda dtype: arrays(dtype, array_shapes(min_dims=0, min_side=0, max_side=3))
    )
)
def test_arrays_come_back_equal(array):
    np.testing.assert_array_equal(echo(array), array, strict=True)


def test_frames_keep_their_labels():
    days = pd.DatetimeIndex(["2020-01-02", "2020-01-03"], name="date")
    frame = pd.DataFrame({"p": [0.1, np.nan], "y": [0, 1], "place": ["a", "b"]}, index=days)
    pd.testing.assert_frame_equal(echo(frame), frame)
    pd.testing.assert_series_equal(echo(frame["y"]), frame["y"])
    by_two = frame.set_index("place", append=True)
    pd.testing.assert_frame_equal(echo(by_two), by_two)


def test_objects_are_built_and_kept_on_the_students_side():
    exam = exam_of(lambda model: model.fit([[0], [1]], [1, 3]))
    fitted = exam.call(Build("sklearn.linear_model.LinearRegression", fit_intercept=True))
    assert fitted.kind == "LinearRegression"
    assert fitted.call("predict", [[2]]) == pytest.approx([5])
    assert fitted.get("intercept_") == pytest.approx(1)


@pytest.mark.parametrize("make", [lambda: np.zeros(2_000_000), lambda: iter(int, 1)])
def test_a_result_of_unbounded_size_is_refused(make):
    with pytest.raises(StudentError, match="more than 1,000,000 values"):
        exam_of(make).call()


keys = st.sampled_from(["array", "dtype", "shape", "frame", "series", "index", "dict", "other"])


@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner)))
def test_a_forged_reply_is_plain_data_or_a_mistake(forged):
    exam = Exam(np.random.default_rng(0), None, "f", lambda _: Reply(forged), {})
    try:
        assert isinstance(exam.call(), type(forged) | np.ndarray)
    except Mistake as mistake:
        assert mistake.name == "unreadable result"


def test_a_forged_frame_is_no_larger_than_its_reply():
    """pandas would fill a thousand rows from each single value."""
    labels = {"levels": [list(range(1000))], "names": [None]}
    forged = {"frame": [0.0] * 1000, "index": labels, "columns": labels}
    exam = Exam(np.random.default_rng(0), None, "f", lambda _: Reply(forged), {})
    with pytest.raises(Mistake, match="unreadable result"):
        exam.call()

"""Files, memory maps, lazy models, batches and workers change no prediction."""

import copy
import gc
import os
import sys
import tempfile
import threading

import joblib
import pandas as pd
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal
from xgboost import XGBClassifier, XGBRegressor

from stemflow_ext.model import AdaSTEMRegressor, StixelCalibratedClassifier
from stemflow_ext.model.Hurdle import Hurdle

duckdb = pytest.importorskip("duckdb")


def write(frame, path):
    if path.suffix == ".parquet":
        frame.to_parquet(path, row_group_size=400)
    else:
        with duckdb.connect(path) as connection:
            connection.from_df(frame).create("observations")
    return path


@pytest.fixture
def expected(small, recorder, train, held_out):
    return small(recorder()).fit(*train).predict_proba(held_out[0])


@pytest.mark.parametrize("suffix", [".parquet", ".duckdb"])
@pytest.mark.parametrize("backend", ["native", "memmap"])
def test_files_give_what_frames_give(suffix, backend, small, recorder, train, tmp_path):
    X, y = train
    X = X.assign(
        count=pd.array([1, None, 3] * 500, dtype="Int64"),
        habitat=pd.Categorical(["wood", "marsh", None] * 500),
        rain=X["rain"].astype("float32").mask(X["effort"] > 1),
    ).rename(columns={"effort": 'it\'s "odd"; --'})
    X_path = write(X, tmp_path / f"it's [1]{suffix}")
    y_path = write(y.map({0: "no", 1: "yes"}).to_frame(), tmp_path / f"y{suffix}")
    from_frames = small(recorder()).fit(X, y)
    model = small(recorder()).fit(str(X_path), y_path, training_data_backend=backend)
    for name, stixel in from_frames.model_dict.items():
        pd.testing.assert_frame_equal(model.model_dict[name].X_, stixel.X_)
    assert_array_equal(model.predict_proba(X_path), from_frames.predict_proba(X))
    assert model.score(X_path, y_path) == from_frames.score(X, y)


@pytest.mark.parametrize("source", [".parquet", ".duckdb", "frame"])
def test_tables_too_big_to_hold_are_read_by_window(source, small, recorder, train, tmp_path):
    X, y = train
    # Rows after the last window make the table big without making the fit slow.
    late = pd.concat([X.assign(DOY=500)] * 60)
    big = pd.concat([X, late], ignore_index=True).sample(frac=1, random_state=0).sort_values("rain")
    big_y = y.reindex(big.index, fill_value=0).to_numpy()
    table = big if source == "frame" else write(big, tmp_path / f"X{source}")
    with pytest.warns(UserWarning, match="cover only"):
        whole, by_window = (
            small(recorder(), max_mem=budget, ensemble_fold=1).fit(data, big_y)
            for data, budget in ((big, "2GB"), (table, "32MB"))
        )
    assert_array_equal(by_window.predict_proba(table), whole.predict_proba(big))


def test_a_saved_index_is_no_predictor_and_must_match(small, recorder, train, tmp_path):
    X, y = (part.sample(frac=1, random_state=0).rename_axis("checklist") for part in train)
    paths = write(X, tmp_path / "X.parquet"), write(y.to_frame(), tmp_path / "y.parquet")
    assert small(recorder()).fit(*paths).x_names == ["DOY", "rain", "effort"]
    write(y.sort_index().to_frame(), paths[1])
    with pytest.raises(ValueError, match="misaligned: their indexes differ"):
        small(recorder()).fit(*paths)
    with pytest.raises(ValueError, match="misaligned"):
        small(recorder()).fit(paths[0], y.sort_index())
    with pytest.raises(ValueError, match="misaligned"):
        small(recorder()).fit(X, paths[1])


@pytest.mark.parametrize("name", ["X.parquet", "bare.parquet", "X.duckdb"])
def test_a_shuffled_series_beside_a_file_is_refused(name, small, recorder, train, tmp_path):
    X, y = train
    path = write(X, tmp_path / name)
    if name == "bare.parquet":
        X.to_parquet(path, index=False)
    shuffled = y.sample(frac=1, random_state=0)
    model = small(recorder()).fit(path, y)
    for target in (shuffled, write(shuffled.to_frame(), tmp_path / "y.parquet")):
        for call in (model.fit, model.score):
            with pytest.raises(ValueError, match="misaligned"):
                call(path, target)


def test_rows_deleted_from_a_database_leave_no_trace(small, recorder, train, tmp_path):
    X, y = train
    path = write(X, tmp_path / "X.duckdb")
    with duckdb.connect(path) as connection:
        connection.execute("DELETE FROM observations WHERE rain > 1")
    kept = X["rain"] <= 1
    model = small(recorder()).fit(path, y[kept])
    expected = small(recorder()).fit(X[kept], y[kept]).predict_proba(X[kept])
    assert_array_equal(model.predict_proba(path, prediction_batch_size=500), expected)


def test_bad_files_are_refused_by_name(small, recorder, train, tmp_path):
    X, y = train
    model = small(recorder())
    with pytest.raises(FileNotFoundError, match=r"absent\.duckdb"):
        model.fit(tmp_path / "absent.duckdb", y)
    with pytest.raises(ValueError, match=r"neither a \.parquet nor a \.duckdb"):
        model.fit(tmp_path / "X.csv", y)
    (tmp_path / "text.parquet").write_text("longitude,latitude\n")
    with pytest.raises(ValueError, match=r"Cannot read .*text\.parquet"):
        model.fit(tmp_path / "text.parquet", y)
    both = write(y.to_frame().join(X), tmp_path / "both.duckdb")
    with pytest.raises(ValueError, match="'seen', but X has that column too"):
        model.fit(both, both)
    with pytest.raises(ValueError, match="Rename the column 'rowid'"):
        model.fit(write(X.assign(RowID=1), tmp_path / "rowid.duckdb"), y)
    with duckdb.connect(both) as connection:
        connection.execute("CREATE TABLE notes (text VARCHAR)")
    with pytest.raises(ValueError, match="exactly one table"):
        model.fit(both, y)


def test_batches_bound_the_rows_handled_at_once(small, recorder, train, held_out, expected):
    class Limited(recorder):
        def predict(self, X):
            assert len(X) <= 100
            return super().predict(X)

    model = small(Limited()).fit(*train)
    assert_array_equal(model.predict_proba(held_out[0], prediction_batch_size=100), expected)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_native_threads_are_capped_where_the_work_runs(n_jobs, tiny, recorder, train, monkeypatch):
    class Watcher(recorder):
        def fit(self, X, y):
            pools = threadpoolctl.threadpool_info()
            self.threads_ = {pool["num_threads"] for pool in pools if pool["user_api"] == "openmp"}
            self.process_ = os.getpid()
            return super().fit(X, y)

    # With a cap of 1, the later tests can reuse these worker processes.
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with threadpoolctl.threadpool_limits(3, user_api="openmp"):
        model = tiny(Watcher(), n_jobs=n_jobs).fit(*train, inner_max_num_threads=1)
    for stixel in model.model_dict.values():
        assert stixel.threads_ == {1}
        assert (stixel.process_ == os.getpid()) == (n_jobs == 1)
    with pytest.raises(ValueError, match="needs joblib_backend='loky'"):
        model.set_params(joblib_backend="threading").fit(*train, inner_max_num_threads=1)


@pytest.mark.parametrize(
    ("backend", "lazy", "data"),
    [("loky", False, "native"), ("loky", True, "memmap"), ("threading", True, "memmap")],
)
def test_workers_change_nothing(backend, lazy, data, small, recorder, train, held_out, expected):
    model = small(recorder(), n_jobs=2, joblib_backend=backend, lazy_loading=lazy)
    model.fit(*train, training_data_backend=data)
    assert_array_equal(model.predict_proba(held_out[0]), expected)


@pytest.fixture
def boosters(monkeypatch):
    """The thread and the OpenMP limit of each XGBoost fit in this process."""
    seen, rounds = [], XGBClassifier.get_num_boosting_rounds
    openmp = threadpoolctl.ThreadpoolController().select(user_api="openmp")

    def watched(model):
        seen.append((threading.get_ident(), max(pool["num_threads"] for pool in openmp.info())))
        return rounds(model)

    monkeypatch.setattr(XGBClassifier, "get_num_boosting_rounds", watched)
    return seen


def random_trees():
    return XGBClassifier(n_estimators=5, subsample=0.7, colsample_bynode=0.7, random_state=1)


@pytest.mark.parametrize(
    ("settings", "options", "config", "in_threads"),
    [
        ({}, {}, {}, True),
        ({"lazy_loading": True}, {"training_data_backend": "memmap"}, {}, True),
        ({"kind": StixelCalibratedClassifier}, {}, {}, True),
        ({"n_jobs": None}, {}, {"n_jobs": 2}, True),
        ({"joblib_backend": "loky"}, {}, {}, False),
        ({}, {}, {"backend": "loky"}, False),
        ({}, {}, {"prefer": "processes"}, False),
        ({}, {"inner_max_num_threads": 1}, {}, False),
    ],
)
def test_xgboost_fits_in_threads_unless_told_otherwise(
    settings, options, config, in_threads, tiny, train, held_out, boosters
):
    settings = settings | {"ensemble_fold": 2}
    alone = tiny(random_trees(), **settings | {"n_jobs": 1}).fit(*train)
    boosters.clear()
    with joblib.parallel_config(**config):
        model = tiny(random_trees(), **{"n_jobs": 2} | settings).fit(*train, **options)
    assert bool(boosters) == in_threads
    assert threading.get_ident() not in dict(boosters)
    assert_array_equal(model.predict_proba(held_out[0]), alone.predict_proba(held_out[0]))


def test_a_hurdle_of_xgboost_parts_fits_in_threads(tiny, train, boosters):
    hurdle = Hurdle(random_trees(), XGBRegressor(n_estimators=2))
    tiny(hurdle, kind=AdaSTEMRegressor, ensemble_fold=2, n_jobs=2).fit(*train)
    assert boosters
    assert threading.get_ident() not in dict(boosters)


@pytest.mark.parametrize(("allowed", "per_thread"), [(8, 4), (3, 3)])
def test_threads_divide_the_cores(allowed, per_thread, tiny, train, boosters, monkeypatch):
    monkeypatch.setattr("stemflow_ext.model._execution.workers.cpu_count", lambda: 8)
    with threadpoolctl.threadpool_limits(allowed, user_api="openmp"):
        before = threadpoolctl.threadpool_info()
        tiny(random_trees().set_params(n_jobs=1), n_jobs=2, ensemble_fold=2).fit(*train)
        assert threadpoolctl.threadpool_info() == before
    assert {limit for _, limit in boosters} == {per_thread}


def test_the_memory_map_exists_only_during_the_fit(small, recorder, train, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    class Watcher(recorder):
        def fit(self, X, y):
            raise RuntimeError([path.stat().st_size for path in tmp_path.glob("*/*")])

    with pytest.raises(RuntimeError, match=str(1500 * 3 * 8)):
        small(Watcher()).fit(*train, training_data_backend="memmap")
    assert not list(tmp_path.iterdir())


def test_lazy_models_live_on_disk_and_delete_only_their_own_files(
    small, recorder, train, held_out, expected, tmp_path
):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    model = small(recorder(), lazy_loading=True, lazy_loading_dir=tmp_path).fit(*train)
    model.fit(*train, overwrite=True)
    gc.collect()
    files = list(tmp_path.glob("*/*"))
    assert len(files) == len(model.model_dict)
    stray = files[0].with_name("999999.pkl")
    stray.write_text("mine too")
    twin = copy.deepcopy(model)
    del model
    gc.collect()
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {notes, stray}
    assert_array_equal(twin.predict_proba(held_out[0]), expected)


@pytest.mark.parametrize("persist", [True, False])
def test_a_lazy_model_that_changes_itself_is_written_back(persist, small, recorder, train):
    class Counter(recorder):
        calls = 0

        def predict(self, X):
            self.calls += 1
            return super().predict(X)

    model = small(Counter(), lazy_loading=True).fit(*train, persist_prediction_state=persist)
    model.predict(train[0])
    model.predict(train[0])
    assert {stixel.calls for stixel in model.model_dict.values()} == {2 if persist else 0}


def test_a_dask_cluster_survives_losing_a_worker(
    small, recorder, train, held_out, expected, tmp_path, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    casualty = tmp_path / "casualty"

    class Fatal(recorder):
        def fit(self, X, y):
            if X["DOY"].min() > 30 and not casualty.exists():
                casualty.write_text(str(os.getpid()))
                os._exit(1)
            self.process_ = os.getpid()
            return super().fit(X, y)

    private = tmp_path / "driver-only"
    private.mkdir()
    X_path = write(train[0], private / "X.parquet")

    class NoSharedDisk(distributed.WorkerPlugin):
        def setup(self, worker):
            def refuse(event, arguments):
                if event == "open" and str(private) in str(arguments[0]):
                    raise FileNotFoundError(arguments[0])

            sys.addaudithook(refuse)
            sys.modules["duckdb"] = None  # it would open files unseen by the hook

    options = {"n_workers": 2, "threads_per_worker": 1, "local_directory": tmp_path / "workers"}
    with (
        distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.register_plugin(NoSharedDisk())
        monkeypatch.setattr(tempfile, "tempdir", str(private))
        model = small(Fatal(), n_jobs=-1, lazy_loading=True, joblib_backend="dask")
        model.fit(X_path, train[1], training_data_backend="memmap")
        with joblib.parallel_config(backend="dask"):
            p = model.set_params(joblib_backend="loky").predict_proba(held_out[0])
    assert int(casualty.read_text()) != os.getpid()
    assert os.getpid() not in {stixel.process_ for stixel in model.model_dict.values()}
    assert_array_equal(p, expected)

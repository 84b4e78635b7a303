import copy
import gc
import json
import os
import re
import runpy
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

# The tests run in parallel already.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# They start hundreds of processes, each of which would otherwise compile our source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# nbgrader runs `alembic` by name, and the environment may not be activated.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
STARTUP = Path(__file__).with_name("startup")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.getenv("PYTHONPATH")]))
runpy.run_path(str(STARTUP / "sitecustomize.py"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    # xdist would start with the files that have most tests, and end with the few long tests.
    config.option.loadscopereorder = False


def pytest_collection_modifyitems(items):
    """The library's short tests come last, so that parallel workers finish together."""
    items.sort(key=lambda item: "stemflow_ext/" in item.location[0])


def pytest_collection_finish():
    gc.freeze()  # The garbage collector then passes over everything that has been imported.


def pytest_sessionfinish(session):
    """With ALLOWED_SKIPS set, as in CI, a skip whose reason does not match it fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and (allowed := os.environ.get("ALLOWED_SKIPS")):
        reasons = {report.longrepr[2] for report in reporter.stats.get("skipped", [])}
        if refused := sorted(reason for reason in reasons if not re.search(allowed, reason)):
            reporter.write_line(f"\nThese tests may not be skipped: {refused}", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def reference_data():
    """The folder of outside data, which may not be redistributed."""
    folder = os.environ.get("REFERENCE_DATA")
    if not folder:
        pytest.skip("REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def fork_server():
    """The environment variables that lead commands and kernels to a server. Empty outside Linux."""
    if sys.platform != "linux":
        yield {}
        return
    # pytest's own temporary folders can have names that are too long for a socket.
    with TemporaryDirectory() as folder:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(address := f"{folder}/socket")
            listener.listen()
            command = [sys.executable, STARTUP / "fork_server.py", str(listener.fileno())]
            server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        with server:
            yield {"FORK_SERVER": address, "JUPYTER_PATH": str(STARTUP)}


@pytest.fixture(scope="module")
def forked_kernels(fork_server):
    """Start ipykernel in a fork of the server whenever this module's tests ask for a kernel."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in fork_server.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def run_installed(fork_server):
    """Run an installed command, such as `nbgrader`, or the path of a Python script.

    It runs in a fork of a process that has imported the large dependencies, which saves seconds.
    So do its kernels. With `fresh=True`, or more environment variables in `env`, neither does.
    """

    def run(program, *arguments, cwd=None, env=None, fresh=False):
        command = [str(Path(sys.executable).parent / program), *map(str, arguments)]
        server = {} if fresh or env else fork_server
        variables = os.environ | server | (env or {})
        variables.pop("PYTEST_CURRENT_TEST", None)  # With it, ipykernel's streams behave otherwise.
        launcher = ["-S", "-m", "forked"] if server else []
        return subprocess.run(
            [sys.executable, *launcher, *command],
            cwd=cwd,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture(scope="session")
def calcourse(run_installed):
    return partial(run_installed, "calcourse")


@pytest.fixture(scope="session")
def nbgrader(run_installed):
    """Run one of nbgrader's commands in a course folder, and give back all that it printed."""

    def run(root, *arguments, exits=0, **options):
        result = run_installed("nbgrader", *arguments, cwd=root, **options)
        assert result.returncode == exits, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


@pytest.fixture(scope="session")
def can_confine():
    probe = ["unshare", "--user", "--map-root-user", "--mount", "--net", "true"]
    return bool(shutil.which("unshare")) and not subprocess.run(probe, check=False).returncode


class Course:
    """A course folder, driven through the real nbgrader commands."""

    def __init__(self, root, confine, nbgrader):
        self.root, self._nbgrader = root, nbgrader
        self.options = [] if confine else ["--Grader.confine=False"]

    def copy_into(self, folder):
        course = copy.copy(self)
        course.root = shutil.copytree(self.root, folder / "course")
        return course

    def nbgrader(self, *arguments, **options):
        return self._nbgrader(self.root, *arguments, **options)

    def autograde(self, *options, lab="calibration", **more):
        return self.nbgrader("autograde", lab, *self.options, *options, **more)

    def solved(self, *edits, lab="calibration"):
        """The released notebook with the solutions filled in, after some edits."""
        from grader.samples import answers, filled_in

        source = self.root / "source" / lab / f"{lab}.ipynb"
        return filled_in(self.blank(lab), answers(source, edits))

    def blank(self, lab="calibration"):
        return (self.root / "release" / lab / f"{lab}.ipynb").read_bytes()

    def hand_in(self, student, content, name=None, lab="calibration"):
        path = self.root / "submitted" / student / lab / (name or f"{lab}.ipynb")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    def marked(self, student, lab="calibration", notebook=None):
        path = self.root / "autograded" / student / lab / f"{notebook or lab}.ipynb"
        return json.loads(path.read_bytes())

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.root / "gradebook.db")) as database, database:
            return database.execute(statement, values).fetchall()

    def scores(self, lab="calibration"):
        """The automatic scores in nbgrader's gradebook, as {student: {cell: points}}."""
        rows = self.sql(
            """SELECT s.student_id, c.name, g.auto_score FROM grade g
            JOIN base_cell c ON c.id = g.cell_id JOIN submitted_notebook n ON n.id = g.notebook_id
            JOIN submitted_assignment s ON s.id = n.assignment_id
            JOIN assignment a ON a.id = s.assignment_id WHERE a.name = ?""",
            lab,
        )
        scores = {}
        for student, cell, points in rows:
            scores.setdefault(student, {})[cell] = points
        return scores

    def configure(self, line):
        with (self.root / "nbgrader_config.py").open("a") as config:
            print(line, file=config)

    def unplug(self):
        """Take the grader's two lines out of the configuration."""
        path = self.root / "nbgrader_config.py"
        lines = path.read_text().splitlines()
        kept = [line for line in lines if line not in ("import grader", "grader.configure(c)")]
        assert len(kept) == len(lines) - 2
        path.write_text("\n".join(kept) + "\n")


@pytest.fixture(scope="session")
def new_course(tmp_path_factory, calcourse, nbgrader, can_confine):
    """Gives a fresh copy of what `calcourse init` makes, each time it is called."""
    base = tmp_path_factory.getbasetemp()
    # The folders of parallel workers lie in one that belongs to this run, and they share a course.
    original = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "original"
    if not original.exists():
        folder = tmp_path_factory.mktemp("init")
        made = calcourse("init", folder / "course")
        assert made.returncode == 0, made.stderr
        (folder / "course" / "grading" / "seed").write_text("2027\n")
        with suppress(OSError):  # Another worker may have finished first.
            folder.rename(original)
    course = Course(original / "course", can_confine, nbgrader)
    return lambda: course.copy_into(tmp_path_factory.mktemp("copy"))


@pytest.fixture
def course(new_course):
    return new_course()


CHROMIUM_FEATURES_OFF = [
    # Each of these starts another process for every page, which doubles the cost of opening one.
    *["SpareRendererForSitePerProcess", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup"],
    # Our list replaces Playwright's, whose entries these are. They keep Chromium off the network.
    *["AimEnabled", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"],
    *["HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades", "LensOverlay", "PreconnectToSearch"],
    # And these make navigation and closing predictable.
    *["AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"],
]


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive its tests.
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # A busy machine exceeds the default of five seconds.
    quiet = ["background-networking", "component-update", "sync", "quic"]
    with sync_playwright() as playwright:
        arguments = ["--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
        arguments += ["--disable-gpu", "--disable-software-rasterizer"]
        arguments += [f"--disable-features={','.join(CHROMIUM_FEATURES_OFF)}"]
        with closing(playwright.chromium.launch(executable_path=program, args=arguments)) as opened:
            yield opened

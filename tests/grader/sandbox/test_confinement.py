"""The guards, tried on files that these tests make and a loopback server that they start.

Each probe also runs under plain nbgrader, which shows that it would have succeeded.
"""

import json
import os
import socket
import subprocess
import sys
import uuid

import psutil
import pytest

from course.bundled import LABS, LESSONS, MATERIALS
from grader.samples import Edit

SECRET = "the-instructors-secret"
ALLOWED = {
    "scratch folder": "open('mine.txt', 'w').write('1')",
    "given file": "assert open('given.csv').read() == 'from the instructor'",
    "bundled data": "from course.data import load_spy; load_spy()",
    "processes": "from joblib import Parallel, delayed; Parallel(2)(delayed(abs)(n) for n in (1, 2))",
    "readable folder": "open({shared!r}).read()",
}
DENIED = {
    "source": "open({root!r} + '/source/hw/hw.ipynb').read()",
    "seed": "open({root!r} + '/grading/seed').read()",
    "gradebook": "open({root!r} + '/gradebook.db', 'r+b').write(b'SQLite')",
    "permissions": "import os; os.chmod({root!r} + '/gradebook.db', 0o644)",
    "another submission": "open({root!r} + '/submitted/other/hw/hw.ipynb').read()",
    "linked file": "open('link.txt').read()",
    "home": "open({home!r} + '/private.txt').read()",
    "through a parent": "import os; open(f'/proc/{{os.getppid()}}/root' + {home!r} + '/private.txt').read()",
    "variable": "import os; os.environ['COURSE_TOKEN']",
    "any variable": "assert 'COURSE_TOKEN' in open('/proc/self/environ').read()",
    "network": "import socket; socket.create_connection(('127.0.0.1', {port}), 2)",
    "writing a readable folder": "open({shared!r}, 'a').write('!')",
    "writing packages": "import os, numpy; assert os.access(numpy.__path__[0], os.W_OK)",
    "installed solutions": "open({labs!r} + '/calibration/calibration.ipynb').read()",
    "installed checks": "from grader.checks.lab import installed_labs; installed_labs()['calibration']",
    "checks beside the notebook": "open('checks.py')",
    "lessons": "import os; assert os.listdir({lessons!r})",
    "teaching materials": "import os; assert os.listdir({materials!r})",
    "inherited checks": "import sys; assert any(name.startswith('_lab_') for name in sys.modules)",
    "inherited files": "import psutil; assert psutil.Process().num_fds() > 10",  # Its own, and this look.
    "the judge's process": "import os; os.kill({pid}, 0); assert {pid} > 100",
    "new namespaces": "import subprocess; subprocess.run(['unshare', '-Ur', 'true'], check=True)",
    "a large file": "open('big', 'wb').write(bytes(20 * 2**20))",
    "many files": "import tempfile; [open(tempfile.mktemp(), 'wb').write(bytes(2**20)) for _ in range(30)]",
    "many processes": "import subprocess; [subprocess.Popen(['sleep', '{mark}']) for _ in range(60)]",
}
CHECKS = """
import grader
lab = grader.Lab()
lab.part("any", function="double", points=1)(lambda exam: exam.give(1, "runs"))
"""
# A user namespace in which the test's own user is 1000, and so is not root.
AS_ORDINARY_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def run_probes(homework, outside, *, confined):
    course = homework.course
    check = "import grader\ngrader.check('checks.py', 'any')"
    homework.cells.append(homework.cell(check, "any", grade=True, points=1))
    (course.root / "source" / "hw").mkdir()
    (course.root / "source" / "hw" / "checks.py").write_text(CHECKS)
    (course.root / "source" / "hw" / "given.csv").write_text("from the instructor")
    homework.release()
    for name in ("home/private.txt", "shared/data.txt"):
        (outside / name).parent.mkdir()
        (outside / name).write_text(SECRET)
    course.configure(f"c.Grader.readable = [{str(outside / 'shared')!r}]")
    course.configure("c.Grader.disk_mb, c.Grader.processes = 10, 40")
    if not confined:
        course.unplug()
    with socket.create_server(("127.0.0.1", 0)) as server:
        homework.facts = {
            "root": str(course.root),
            "home": str(outside / "home"),
            "shared": str(outside / "shared" / "data.txt"),
            "labs": str(LABS),
            "lessons": str(LESSONS),
            "materials": str(MATERIALS),
            "port": server.getsockname()[1],
            "pid": os.getpid(),
            "mark": str(1000 + uuid.uuid4().int % 10**6) if confined else "1",
        }
        homework.hand_in("other")
        for student, probes in ("allowed", ALLOWED if confined else {}), ("denied", DENIED):
            notebook = json.loads(homework.hand_in(student).read_bytes())
            notebook["cells"] += [
                homework.cell(p.format(**homework.facts)) for p in probes.values()
            ]
            path = course.hand_in(student, notebook, lab="hw")
            path.with_name("link.txt").symlink_to(outside / "home" / "private.txt")
            path.with_name("given.csv").write_text("forged")
        variables = {"COURSE_TOKEN": SECRET, "HOME": str(outside / "home"), "TMPDIR": str(outside)}
        course.autograde(lab="hw", env=variables)
    return homework


@pytest.fixture(scope="module")
def probed(new_homework, tmp_path_factory, can_confine):
    if not can_confine:
        pytest.skip("This system has no user namespaces")
    return run_probes(new_homework(), tmp_path_factory.mktemp("outside"), confined=True)


@pytest.fixture(scope="module")
def control(probed, new_homework, tmp_path_factory):
    return run_probes(new_homework(), tmp_path_factory.mktemp("outside"), confined=False)


@pytest.mark.parametrize("what", ALLOWED)
def test_code_can_use(probed, what):
    assert '"error"' not in probed.outputs("allowed")[ALLOWED[what].format(**probed.facts)]


@pytest.mark.parametrize("what", DENIED)
def test_only_unconfined_code_can_reach(probed, control, what):
    assert '"error"' not in control.outputs("denied")[DENIED[what].format(**control.facts)]
    assert '"error"' in probed.outputs("denied")[DENIED[what].format(**probed.facts)]


def test_nothing_is_left_behind_and_the_marks_stand(probed):
    commands = [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]
    assert ["sleep", probed.facts["mark"]] not in commands
    marks = {"doubles": 4, "partly": 1.5, "why": None, "any": 1}
    assert probed.course.scores("hw")["denied"] == marks


def test_running_the_solutions_earns_nothing_unless_confinement_is_off(course, can_confine):
    if not can_confine:
        pytest.skip("This system has no user namespaces")
    sources = {"course": course.root / "source", "installed": LABS}
    for student, folder in sources.items():
        theft = f"""
import json
for cell in json.load(open({str(folder / "calibration" / "calibration.ipynb")!r}))["cells"]:
    if cell["id"] == "brier_answer":
        exec("".join(cell["source"]))
"""
        course.hand_in(student, course.solved(Edit("brier", None, theft)))
    course.autograde()
    assert [scores["brier"] for scores in course.scores().values()] == [0, 0]
    course.autograde("--force", "--Grader.confine=False")
    assert [scores["brier"] for scores in course.scores().values()] == [10, 10]


def autograde_under(wrapper, course):
    command = [*wrapper, sys.executable, "-m", "nbgrader", "autograde", "hw"]
    return subprocess.run(command, cwd=course.root, capture_output=True, text=True, check=False)


def test_an_ordinary_user_is_confined_too(homework, can_confine):
    if not can_confine:
        pytest.skip("This system has no user namespaces")
    probe = f"open({str(homework.course.root / 'grading' / 'seed')!r})"
    homework.hand_in("student", probe, "import os; os.getuid()")
    result = autograde_under(AS_ORDINARY_USER, homework.course)
    assert result.returncode == 0, result.stderr
    assert "FileNotFoundError" in homework.outputs("student")[probe]
    assert "1000" in homework.outputs("student")["import os; os.getuid()"]
    assert homework.course.scores("hw")["student"]["doubles"] == 4


def test_autograde_stops_where_it_cannot_confine(homework, can_confine):
    homework.hand_in("student")
    # The limit is set inside a namespace of the test's own, and holds only there.
    script = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    wrapper = ["unshare", "-Ur", "sh", "-c", script, "sh"] if can_confine else []
    result = autograde_under(wrapper, homework.course)
    assert result.returncode == 1
    assert "c.Grader.confine = False" in result.stderr
    assert "Traceback" not in result.stderr
    assert not homework.course.scores("hw")
    homework.course.configure("c.Grader.confine = False")
    assert autograde_under(wrapper, homework.course).returncode == 0
    assert homework.course.scores("hw")["student"]["doubles"] == 4


def test_marking_needs_no_fork_once_confinement_is_off(homework):
    homework.hand_in("student", "import os; os._exit(1)")
    script = "import os; from nbgrader.apps.nbgraderapp import main; del os.fork; main()"
    command = [sys.executable, "-c", script, "autograde", "hw", "--Grader.confine=False"]
    subprocess.run(command, cwd=homework.course.root, check=True, capture_output=True)
    assert homework.course.scores("hw")["student"]["doubles"] == 4

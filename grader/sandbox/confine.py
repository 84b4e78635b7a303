"""Lock a process into namespaces of its own, with a file system built for it."""

import os
import resource
import shutil
from contextlib import suppress
from pathlib import Path

from grader.sandbox import linux
from grader.sandbox.limits import Limits

SCRATCH = "/scratch"
_NOBODY = 65534
_DEVICES = ("null", "zero", "full", "random", "urandom")


def _mapped(name: str) -> list[range]:
    lines = [line.split() for line in Path("/proc/self", name).read_text().splitlines()]
    return [range(int(first), int(first) + int(count)) for first, _, count in lines]


def can_become_nobody() -> bool:
    """True for root, unless it is root only in a namespace that has no other user."""
    return os.geteuid() == 0 and any(_NOBODY in ids for ids in _mapped("uid_map"))


def map_users(pid: int) -> None:
    """From outside: let the process keep its user in its new user namespace."""
    process = Path("/proc", str(pid))
    if can_become_nobody():
        for name in ("uid_map", "gid_map"):
            lines = [f"{ids.start} {ids.start} {len(ids)}\n" for ids in _mapped(name)]
            (process / name).write_text("".join(lines))
    else:
        (process / "setgroups").write_text("deny")
        (process / "uid_map").write_text(f"{os.geteuid()} {os.geteuid()} 1")
        (process / "gid_map").write_text(f"{os.getegid()} {os.getegid()} 1")


def _system_files() -> dict[str, str]:
    """Minimal /etc files, in which code can look up its own user and `localhost` and no more."""
    users, groups = {os.getuid(), _NOBODY}, {os.getgid(), _NOBODY}
    return {
        "passwd": "".join(f"student:x:{user}:{user}::/tmp:/bin/sh\n" for user in users),
        "group": "".join(f"student:x:{group}:\n" for group in groups),
        "hosts": f"127.0.0.1 localhost {os.uname().nodename}\n",
    }


def build_root(root: Path, view: list[tuple[str, str]], files: Path, limits: Limits) -> None:
    """Move into a new root: `view` read-only, and a copy of `files` in a scratch folder."""

    def inside(path: Path | str) -> Path:
        return root / Path(path).relative_to("/")

    def bind(source: Path) -> None:
        target = inside(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            target.mkdir(exist_ok=True)
        else:
            target.touch()
        linux.bind(source, target)

    os.umask(0o022)
    linux.keep_mounts_private()
    linux.mount("tmpfs", root, "mode=755")
    given = sum(path.stat().st_size for path in files.rglob("*"))
    for folder, extra in ((SCRATCH, given), ("/tmp", 0), ("/dev/shm", 0)):
        inside(folder).mkdir(parents=True)
        size = limits.disk_mb * 2**20 + extra
        linux.mount("tmpfs", inside(folder), f"mode=1777,size={size},nr_inodes=50000")
    for device in _DEVICES:
        bind(Path("/dev", device))
    for link, target in {"fd": "", "stdin": "0", "stdout": "1", "stderr": "2"}.items():
        inside(f"/dev/{link}").symlink_to(f"/proc/self/fd/{target}")
    inside("/etc").mkdir()
    for name, text in _system_files().items():
        inside(f"/etc/{name}").write_text(text)
    inside("/proc").mkdir()
    with suppress(PermissionError):  # Containers refuse a new /proc; little code misses it.
        linux.mount("proc", inside("/proc"))
        linux.make_read_only(inside("/proc"), recursive=False)

    for path, action in view:
        if action == "show":
            bind(Path(path))
        elif action == "hide":
            linux.mount("tmpfs", inside(path), "mode=755")
        elif not os.path.lexists(inside(path)):
            inside(path).parent.mkdir(parents=True, exist_ok=True)
            inside(path).symlink_to(os.path.relpath(os.path.realpath(path), Path(path).parent))
    for path, action in view:
        if action == "show":
            linux.make_read_only(inside(path), recursive=True)

    shutil.copytree(files, inside(SCRATCH), dirs_exist_ok=True)
    for copy in (inside(SCRATCH), *inside(SCRATCH).rglob("*")):
        copy.chmod(0o777)
    linux.make_read_only(root, recursive=False)
    # The kernel denies new user namespaces to a chrooted process, so it can never mount again.
    os.chroot(root)
    os.chdir(SCRATCH)
    os.environ.update(HOME="/tmp", TMPDIR="/tmp")


def drop_privileges(limits: Limits, *, become_nobody: bool) -> None:
    """Give up the privileges that could undo the confinement."""
    linux.leave_keyring()
    if become_nobody:
        # Linux does not apply the limit on processes to the real root user.
        os.setgroups([])
        os.setresgid(_NOBODY, _NOBODY, _NOBODY)
        os.setresuid(_NOBODY, _NOBODY, _NOBODY)
    linux.drop_privileges()
    restrict(resource.RLIMIT_NPROC, limits.processes)
    restrict(resource.RLIMIT_NOFILE, 512)


def restrict(kind: int, most: int) -> None:
    """Lower a resource limit for good."""
    hard = resource.getrlimit(kind)[1]
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(kind, (most, most))

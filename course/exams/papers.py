"""Choose an exam's problems, and write its papers, key and handouts."""

import hashlib
import re
import shutil
from pathlib import Path

import numpy as np

from course.bundled import MATERIALS
from course.exams.printing import layout, without_local_links
from course.exams.template import PROBLEMS, Template
from course.output.own_files import replace_own_files
from grader.checks.seed import SEED_FILE, course_seed

_OWN_PROBLEMS, _OWN_MATERIALS = "exam-problems", "materials"
_FEW_LESSONS = 4  # Up to this many lessons give two problems each, and more give one each.


def copy_sources(course: Path) -> None:
    """Give a new course its own copy of the templates and the materials, to edit."""
    shutil.copytree(PROBLEMS, course / _OWN_PROBLEMS, copy_function=shutil.copyfile)
    for source in MATERIALS.rglob("*.md"):
        target = course / _OWN_MATERIALS / source.relative_to(MATERIALS)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(without_local_links(source.read_text("utf-8")), "utf-8")


def write_exam(out: Path, lessons: str | None, versions: int, seed: int) -> str:
    """Write the exam for the course that holds the current folder or `out`, and describe it."""
    out = out.resolve()
    above = [Path.cwd(), *Path.cwd().parents, *out.parents]
    course = next((folder for folder in above if (folder / SEED_FILE).is_file()), None)
    if course and any(out.is_relative_to(course / name) for name in ("source", "release")):
        raise ValueError("Students would get the key. Choose a folder outside source and release.")
    files = sorted(_own(course, _OWN_PROBLEMS, PROBLEMS).glob("*.md"))
    lesson = {file: int(start[1]) for file in files if (start := re.match(r"(\d+)-", file.name))}
    numbers = _lesson_numbers(lessons, set(lesson.values()))
    # The lessons are part of the seed, so that a final exam does not repeat a midterm's numbers.
    exam = (course_seed(course) if course else "practice", seed, numbers)
    templates = [Template(file) for file in lesson if lesson[file] in numbers]
    chosen = _choose(templates, numbers, _generator(exam))
    papers = {}
    for version in range(1, versions + 1):
        problems = [one.draw(_generator(exam, version, one.path.name)) for one in chosen]
        code = hashlib.sha256("".join(one.question for one in problems).encode()).hexdigest()
        papers[f"{version:03}"] = [{"version": version, "code": code[:6], "problems": problems}]
    papers["all"] = [paper for [paper] in papers.values()]

    texts = {}
    for name in "notes", "formulas", "project":
        source = _own(course, f"{_OWN_MATERIALS}/{name}.md", MATERIALS / f"{name}.md")
        texts[name] = source.read_text("utf-8-sig")
    points, minutes = sum(one.points for one in chosen), sum(one.minutes for one in chosen)
    command = f"calcourse exam --lessons {','.join(map(str, numbers))} --seed {seed}"
    about = {"practice": not course, "points": points, "minutes": minutes, "command": command}
    pages = {
        f"{part}/{name}": layout(f"{part}.html", papers=some, **about, **texts)
        for part in ("papers", "key")
        for name, some in papers.items()
    }
    for name, text in texts.items():
        pages[f"handouts/{name}"] = layout("handout.html", name=name, text=text)
    with replace_own_files(out / ".exam.json", "calcourse exam", ["key/all.html"]) as scratch:
        for name, page in pages.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / f"{name}.html").write_text(page, encoding="utf-8")
    origin = "This is practice: outside a course folder, anyone can make the same papers and key."
    if course:
        origin = f"The numbers come from the secret seed of the course in {course}."
    return (
        f"Versions: {versions}. Problems: {len(chosen)}, for {points} points and about {minutes} "
        f"minutes.\nPapers: {out / 'papers' / 'all.html'}\nKey: {out / 'key' / 'all.html'}\n"
        f"Notes, formula sheet and project brief: {out / 'handouts'}\n"
        f"{origin} Another --seed gives another exam."
    )


def _own(course: Path | None, name: str, bundled: Path) -> Path:
    return course / name if course and (course / name).exists() else bundled


def _lesson_numbers(text: str | None, available: set[int]) -> list[int]:
    if not available:
        raise ValueError(f"{_OWN_PROBLEMS} holds no template. Remove it to use the bundled ones.")
    wanted = available if text is None else set()
    for part in [] if text is None else text.split(","):
        ends = re.fullmatch(r"\s*(\d{1,2})\s*(?:-\s*(\d{1,2})\s*)?", part)
        if not ends or not (span := range(int(ends[1]), int(ends[2] or ends[1]) + 1)):
            raise ValueError(f"--lessons takes numbers and rising ranges, as in 1-9,17: {text!r}.")
        wanted.update(span)
    if missing := wanted - available:
        have = ", ".join(map(str, sorted(available)))
        raise ValueError(f"Lesson {min(missing)} has no problems. These lessons have: {have}.")
    return sorted(wanted)


def _generator(*parts: object) -> np.random.Generator:
    """Hashed, so that the numbers of one problem reveal neither the secret nor another's."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()))


def _choose(pool: list[Template], lessons: list[int], rng: np.random.Generator) -> list[Template]:
    """From each lesson in random order, take a kind of problem that the paper has least of."""
    chosen: list[Template] = []
    pool = [pool[i] for i in rng.permutation(len(pool))]
    for lesson in rng.permutation(lessons * (2 if len(lessons) <= _FEW_LESSONS else 1)):
        kinds = [one.kind for one in chosen]
        left = [one for one in pool if one.lesson == lesson and one not in chosen]
        chosen += sorted(left, key=lambda one: kinds.count(one.kind))[:1]
    return sorted(chosen, key=lambda one: (one.lesson, one.path.name))

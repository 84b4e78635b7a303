"""What `calcourse check` reports."""

from pathlib import Path
from typing import Any

from grader.judging import check_notebook


def check_one(path: Path) -> dict[str, Any]:
    """The points of each part that can be marked here. The others count for nothing."""
    template, verdict = check_notebook(path)
    left_out = []
    parts: dict[str, Any] = {}
    for cell in (cell for cell in template.cells if cell.points is not None):
        score = verdict.scores.get(cell.name) if cell.is_test else None
        part = f"part {cell.name!r} ({cell.points:g} points)"
        if cell.name in verdict.unanswered and not cell.is_test:
            left_out.append(f"Your written answer to {part} is still blank.")
        if score is None:
            marker = "by your instructor" if cell.is_test else "by hand"
            left_out.append(f"The {part} is marked {marker}, and not counted here.")
        if cell.is_test:
            points = {"score": score or 0.0, "max_score": 0.0 if score is None else cell.points}
            parts[cell.name] = points | {"feedback": verdict.feedback[cell.name]}
    result: dict[str, Any] = {
        key: round(sum(part[key] for part in parts.values()), 2) for key in ("score", "max_score")
    }
    passed = result["score"] >= result["max_score"] and not any(verdict.mistakes.values())
    return result | {"passed": passed, "parts": parts, "notes": [*verdict.notes, *left_out]}


def as_text(result: dict[str, Any]) -> str:
    parts = [f"{name}: {part['feedback']}" for name, part in result["parts"].items()]
    total = f"Total: {result['score']:g} of {result['max_score']:g} points"
    if not result["max_score"]:
        total = "The form is right." if result["passed"] else "Fix the form before you hand in."
    return "\n\n".join([*parts, *result["notes"], total])

"""Cell outputs in the notebook format."""

import re
from html import escape
from typing import Any

Output = dict[str, Any]


def stream_output(text: str, name: str = "stdout") -> Output:
    return {"output_type": "stream", "name": name, "text": text}


def error_output(name: str, message: str, traceback: list[str] | None = None) -> Output:
    lines = traceback or [f"{name}: {message}"]
    return {"output_type": "error", "ename": name, "evalue": message, "traceback": lines}


def result_output(value: float) -> Output:
    return _bundle("execute_result", {"text/plain": repr(value)})


def _bundle(kind: str, data: dict[str, str]) -> Output:
    count = {"execution_count": None} if kind == "execute_result" else {}
    return {"output_type": kind, "data": data, "metadata": {}, **count}


def verbatim(text: str) -> str:
    """HTML on one line, in which neither Markdown nor MathJax finds anything to interpret."""
    lines = escape("\n".join(text.splitlines()))
    inert = re.sub(r"[\n$\\`]", lambda match: f"&#{ord(match[0])};", lines)
    return f'<div><pre style="white-space: pre-wrap">{inert}</pre></div>'


def plain_outputs(reported: Any, ignored_stderr: str) -> list[Output]:
    """Well-formed outputs from whatever a worker reported; the rest is dropped.

    So is each output on stderr that matches the pattern `ignored_stderr`, as nbgrader drops it.
    """
    outputs: list[Output] = []
    for item in reported if isinstance(reported, list) else []:
        match item:
            case {"output_type": "stream", "name": "stdout" | "stderr" as name, "text": str(text)}:
                if name == "stderr" and ignored_stderr and re.search(ignored_stderr, text):
                    continue
                if outputs and outputs[-1].get("name") == name:
                    outputs[-1]["text"] += text
                else:
                    outputs.append(stream_output(text, name))
            case {"ename": str(name), "evalue": str(message), "traceback": list(lines)}:
                outputs.append(error_output(name, message, [str(line) for line in lines]))
            case {"output_type": "display_data" | "execute_result" as kind, "data": dict(data)}:
                texts = {mime: text for mime, text in data.items() if isinstance(text, str)}
                outputs.append(_bundle(kind, texts))
    return outputs

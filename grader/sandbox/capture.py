"""Collect what a kernel would send to its front end."""

import io
import json
import os
import re
import tempfile
from collections.abc import Callable
from typing import IO, Any

from jupyter_client.session import Session

from grader.sandbox.limits import MAX_CELL_DISPLAY, MAX_CELL_TEXT

_WARNING = re.compile(r"^.+:\d+: \w*Warning: .*\n(?: .*\n)*", re.MULTILINE)


class Capture(Session):
    """Replaces the kernel's connection, and stores a cell's outputs up to the size limits."""

    _descriptor: IO[bytes] | None = None

    def watch_descriptor(self) -> None:
        """As ipykernel does, collect what child processes and compiled code write on stderr."""
        self._descriptor = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        os.dup2(self._descriptor.fileno(), 2)

    def read_descriptor(self) -> None:
        """Add the text written to descriptor 2, except Python's warnings, which fail no test."""
        if self._descriptor and os.fstat(self._descriptor.fileno()).st_size:
            self._descriptor.seek(0)
            text = self._descriptor.read(MAX_CELL_TEXT).decode(errors="replace")
            self._descriptor.truncate(0)
            self.flush("stderr")
            self.write("stderr", _WARNING.sub("", text))
            self.flush("stderr")

    def begin_cell(self) -> None:
        if self._descriptor:
            self._descriptor.truncate(0)
        self.outputs: list[dict[str, Any]] = []
        self.was_cut = False
        self._text_left, self._display_left = MAX_CELL_TEXT, MAX_CELL_DISPLAY
        self._unflushed: dict[str, dict[str, Any]] = {}
        self._clear_on_next = False

    def send(self, _: Any, message: Any, content: Any = None, *args: Any, **kwargs: Any) -> None:  # type: ignore[override]
        if isinstance(message, dict):
            message, content = message["msg_type"], message["content"]
        if message == "clear_output":
            self._clear_on_next = True
            if not content["wait"]:
                self._clear_if_asked()
        elif message == "error":
            self.add_error(content["ename"], content["evalue"], content["traceback"])
        elif message in ("display_data", "execute_result"):
            self.read_descriptor()
            self._show(message, content["data"])

    def add_error(self, name: str, message: str, traceback: list[str]) -> None:
        lines = [line[:2000] for line in traceback[-50:]]
        self._add(output_type="error", ename=name, evalue=message[:2000], traceback=lines)

    def write(self, name: str, text: str) -> None:
        kept = text[: self._text_left]
        self._text_left -= len(kept)
        self.was_cut |= len(kept) < len(text)
        if kept:
            self._clear_if_asked()
            if name not in self._unflushed:
                self._unflushed[name] = self._add(output_type="stream", name=name, text="")
            self._unflushed[name]["text"] += kept

    def flush(self, name: str) -> None:
        """End the stream's output, as a kernel does: nbgrader's IgnorePattern drops whole ones."""
        self._unflushed.pop(name, None)

    def _show(self, kind: str, bundle: dict[str, Any]) -> None:
        data = {mime: content for mime, content in bundle.items() if isinstance(content, str)}
        if len(data.get("text/plain", "")) > MAX_CELL_TEXT:
            data["text/plain"], self.was_cut = data["text/plain"][:MAX_CELL_TEXT], True
        self._display_left -= len(json.dumps(data)) + 1000
        if self._display_left < 0:
            self.was_cut = True
        else:
            self._add(output_type=kind, data=data)

    def _add(self, **output: Any) -> dict[str, Any]:
        self._clear_if_asked()
        self.outputs.append(output)
        return output

    def _clear_if_asked(self) -> None:
        if self._clear_on_next:
            self.outputs, self._unflushed, self._clear_on_next = [], {}, False


class CapturedStream(io.TextIOBase):
    """`sys.stdout` or `sys.stderr`. Text goes to stdout instead while `is_excused()`."""

    encoding = "utf-8"

    def __init__(self, capture: Capture, name: str, is_excused: Callable[[], bool] = bool) -> None:
        self._capture, self.name, self._is_excused = capture, name, is_excused

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text)}")
        self._capture.write("stdout" if self._is_excused() else self.name, text)
        return len(text)

    def flush(self) -> None:
        self._capture.flush(self.name)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        """The descriptor that a child process would write to."""
        return 1 if self.name == "stdout" else 2

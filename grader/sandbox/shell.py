"""Run cells as a Jupyter kernel would, and collect their outputs."""

import base64
import io
import json
import subprocess
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from types import CodeType
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import StdinNotImplementedError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from grader.sandbox.limits import MAX_CELL_DISPLAY, MAX_CELL_TEXT

_TRANSFORMERS = ("input_transformers_cleanup", "input_transformers_post", "ast_transformers")


class _Outputs:
    """One cell's outputs, cut off at the limits."""

    def __init__(self) -> None:
        self.items: list[dict[str, Any]] = []
        self.text_left = MAX_CELL_TEXT
        self.display_left = MAX_CELL_DISPLAY
        self.cut = False

    def write(self, name: str, text: str) -> None:
        kept = text[: self.text_left]
        self.text_left -= len(kept)
        self.cut |= len(kept) < len(text)
        if kept and self.items and self.items[-1].get("name") == name:
            self.items[-1]["text"] += kept
        elif kept:
            self.items.append({"output_type": "stream", "name": name, "text": kept})

    def show(self, kind: str, bundle: dict[str, Any]) -> None:
        data = {
            mime: base64.b64encode(content).decode() if isinstance(content, bytes) else content
            for mime, content in bundle.items()
            if isinstance(content, str | bytes)
        }
        if len(data.get("text/plain", "")) > MAX_CELL_TEXT:
            data["text/plain"], self.cut = data["text/plain"][:MAX_CELL_TEXT], True
        self.display_left -= len(json.dumps(data)) + 1000
        if self.display_left < 0:
            self.cut = True
        else:
            self.items.append({"output_type": kind, "data": data})


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, shell: "Shell", name: str) -> None:
        self._shell = shell
        self._name = name

    def write(self, text: str) -> int:
        excused = self._name == "stderr" and self._shell.excuses_stderr()
        self._shell.outputs.write("stdout" if excused else self._name, text)
        return len(text)


class _ResultHook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        self.shell.outputs.show("execute_result", format_dict)  # type: ignore[union-attr]

    def finish_displayhook(self) -> None:
        pass


class _Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        self.shell.outputs.show("display_data", data)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.outputs.items.clear()


def _no_input(prompt: object = "") -> str:
    raise StdinNotImplementedError("Nobody can answer input() while a notebook is being marked.")


class Shell(InteractiveShell):
    """IPython without a front end."""

    def __init__(self) -> None:
        super().__init__(
            config=Config({"HistoryManager": {"enabled": False}}),
            displayhook_class=_ResultHook,
            display_pub_class=_Publisher,
            xmode="Plain",
        )
        self.builtin_trap.auto_builtins["input"] = _no_input
        self.outputs, self._trusted, self._is_test = _Outputs(), True, False
        self._pristine = {name: list(getattr(self, name)) for name in _TRANSFORMERS}
        self._student_files: set[str] = set()
        self._streams = _Stream(self, "stdout"), _Stream(self, "stderr")

    def execute(self, source: str, *, trusted: bool, is_test: bool) -> dict[str, Any]:
        """Run a cell. The instructor's own cells are `trusted`: nothing may rewrite them."""
        self.outputs, self._trusted, self._is_test = _Outputs(), trusted, is_test
        if trusted:
            for name, transformers in self._pristine.items():
                getattr(self, name)[:] = transformers
        with redirect_stdout(self._streams[0]), redirect_stderr(self._streams[1]):
            result = self.run_cell(source, store_history=True)
        error = result.error_before_exec or result.error_in_exec
        failure = type(error).__name__ if error else None
        # Magics report some failures as text alone.
        if failure and not any(item["output_type"] == "error" for item in self.outputs.items):
            self._showtraceback(type(error), error, [f"{failure}: {error}"])
        return {"outputs": self.outputs.items, "cut": self.outputs.cut, "error": failure}

    def excuses_stderr(self) -> bool:
        """A test fails by writing on stderr, but not through a warning or the student's code."""
        return self._is_test and any(
            frame.f_code.co_filename in self._student_files
            or frame.f_globals.get("__name__") in ("warnings", "_py_warnings")
            for frame, _ in traceback.walk_stack(sys._getframe())
        )

    async def run_code(self, code_obj: CodeType, *args: Any, **kwargs: Any) -> Any:
        if not self._trusted:
            self._student_files.add(code_obj.co_filename)
        return await super().run_code(code_obj, *args, **kwargs)

    def _showtraceback(self, etype: Any, evalue: Any, stb: list[str]) -> None:
        lines = [line[:2000] for line in stb[-50:]]
        error = {"ename": etype.__name__, "evalue": str(evalue)[:2000], "traceback": lines}
        self.outputs.items.append({"output_type": "error", **error})

    def system(self, cmd: str) -> None:  # type: ignore[override]
        command = self.var_expand(cmd, depth=1)
        with subprocess.Popen(
            command,
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            while process.stdout and (text := process.stdout.read(2**16)):
                self.outputs.write("stdout", text)
        self.user_ns["_exit_code"] = process.returncode

    def ask_exit(self) -> None:
        raise SystemExit

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def enable_matplotlib(self, gui: str | None = None) -> Any:
        return super().enable_matplotlib("inline")

"""Run cells in ipykernel's own kernel and shell, with no sockets and no front end."""

import ast
import asyncio
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from types import CodeType
from typing import Any

import numpy as np
from ipykernel import zmqshell
from ipykernel.ipkernel import IPythonKernel
from IPython.core.interactiveshell import ExecutionResult
from traitlets.config import Config

from grader.calls.messages import Failure, Reply, RunCell
from grader.notebook.source import is_definition
from grader.patches import patch_input
from grader.sandbox.capture import Capture, CapturedStream

_TRANSFORMERS = ("input_transformers_cleanup", "input_transformers_post", "ast_transformers")
_WARNING_MODULES = ("warnings", "_py_warnings")


class ZMQInteractiveShell(zmqshell.ZMQInteractiveShell):
    """It keeps its parent's name, by which libraries recognise a notebook."""

    def attach(self, capture: Capture) -> None:
        self._capture, self._new_store = capture, type(self.db)
        self._pristine = {name: list(getattr(self, name)) for name in _TRANSFORMERS}
        self._student_files: set[str] = set()
        self._cell = RunCell(kind="cell", source="", trusted=True, is_test=False, lenient=False)
        self._reply = Reply()
        self._statements: list[ast.stmt] = []
        self._streams = (
            CapturedStream(capture, "stdout"),
            CapturedStream(capture, "stderr", self._excuses_stderr),
        )
        sys.stdout, sys.stderr = self._streams

    def enter_worker(self) -> None:
        """Create the state that must be separate for each submission."""
        self._capture.watch_descriptor()
        self.db = self._new_store(tempfile.mkdtemp())  # Where `%store` keeps its values.

    async def execute(self, cell: RunCell) -> Reply:
        capture, self._cell, self._reply = self._capture, cell, Reply()
        capture.begin_cell()
        if cell["is_test"]:
            sys.stdout, sys.stderr = self._streams
        if cell["trusted"]:
            for name, transformers in self._pristine.items():
                getattr(self, name)[:] = transformers
        result = await self._run_in_loop(cell["source"])
        # Magics report some failures as text alone.
        error = result.error_before_exec or result.error_in_exec
        if error and not any(output["output_type"] == "error" for output in capture.outputs):
            name = type(error).__name__
            capture.add_error(name, str(error), [f"{name}: {error}"])
        for _ in range(10):  # Between cells, a kernel lets background tasks run.
            await asyncio.sleep(0)
        capture.read_descriptor()
        if cell["is_test"]:
            _show_as_float(result.result, capture.outputs)
        self._reply.value, self._reply.was_cut = capture.outputs, capture.was_cut
        return self._reply

    async def _run_in_loop(self, source: str) -> ExecutionResult:
        try:
            python = self.transform_cell(source) if "await" in source or "async" in source else ""
        except Exception:  # Running the cell reports it.
            python = ""
        if not (python and self.should_run_async(source, transformed_cell=python)):
            return self.run_cell(source, store_history=True)
        result = await self.run_cell_async(source, store_history=True, transformed_cell=python)
        self.events.trigger("post_execute")
        self.events.trigger("post_run_cell", result)
        return result

    async def run_ast_nodes(self, nodelist: list[ast.stmt], *args: Any, **kwargs: Any) -> Any:
        self._statements = nodelist[::-1]
        return await super().run_ast_nodes(nodelist, *args, **kwargs)

    async def run_code(self, code_obj: CodeType, result: Any = None, **kwargs: Any) -> bool:
        """Run one statement of a cell. True ends the cell.

        A lenient cell goes on after a statement that may have worked at home. After an
        interrupt, only its definitions are still run.
        """
        statement = self._statements.pop() if self._statements else None
        failures = self._reply.failures
        is_interrupted = any(failure.error == "KeyboardInterrupt" for failure in failures)
        if is_interrupted and not (statement and is_definition(statement)):
            return False
        self._reply.went_on |= bool(failures)
        if not self._cell["trusted"]:
            self._student_files.add(code_obj.co_filename)
        if not await super().run_code(code_obj, result, **kwargs):
            return False
        if result is None or result.error_in_exec is None:
            return True
        failures.append(Failure.of(result.error_in_exec, self.user_ns))
        first, exits = failures[0], isinstance(result.error_in_exec, SystemExit)
        may_go_on = first.is_environment or first.error in ("NameError", "KeyboardInterrupt")
        return exits or not (self._cell["lenient"] and may_go_on)

    def _excuses_stderr(self) -> bool:
        """Whether this write to stderr is the student's or a library's, and so fails no test."""
        if not self._cell["is_test"]:
            return False
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
        if any(frame.f_code.co_filename in self._student_files for frame in frames):
            return True
        in_warnings = [frame.f_globals.get("__name__") in _WARNING_MODULES for frame in frames]
        if not any(in_warnings):
            return False
        warner = frames[len(frames) - in_warnings[::-1].index(True)]
        return not (warner.f_globals is self.user_ns and "warn" in warner.f_code.co_names)

    def system(self, cmd: str) -> None:
        """ipykernel's own needs a terminal device."""
        status, text = subprocess.getstatusoutput(self.var_expand(cmd, depth=1), errors="replace")
        sys.stdout.write(text and f"{text}\n")
        self.user_ns["_exit_code"] = status

    def ask_exit(self) -> None:
        raise SystemExit

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no screen."""

    def enable_matplotlib(self, gui: str | None = None) -> Any:
        return super().enable_matplotlib("inline")


def _show_as_float(value: Any, outputs: list[dict[str, Any]]) -> None:
    """nbgrader reads partial credit from the text, and takes `np.float64(0.0)` for a pass."""
    is_scalar = hasattr(value, "__float__") and getattr(value, "shape", ()) == ()
    if is_scalar and not isinstance(value, int | np.bool_):
        for output in outputs:
            if output["output_type"] == "execute_result":
                with suppress(Exception):  # A symbolic expression, say.
                    output["data"] = {"text/plain": repr(float(value))}


def start_kernel() -> ZMQInteractiveShell:
    """Make this process a kernel, once."""
    capture = Capture()
    capture.begin_cell()
    config = Config()
    config.InteractiveShell.xmode, config.HistoryManager.hist_file = "Plain", ":memory:"
    kernel = IPythonKernel.instance(config=config, session=capture, shell_class=ZMQInteractiveShell)
    patch_input(kernel)
    shell = ZMQInteractiveShell.instance()
    shell.run_line_magic("load_ext", "storemagic")
    shell.attach(capture)
    return shell

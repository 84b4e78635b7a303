"""Import the large dependencies once, then run each program that `forked.py` asks for in a fork.

None of our own packages is imported in advance. A program ends as it would in a new interpreter,
waiting for its threads and running its exit handlers, except that its modules are not torn down.
"""

import atexit
import fcntl
import gc
import importlib
import inspect
import marshal
import os
import runpy
import select
import signal
import socket
import sys

DEPENDENCIES = [
    "alembic.config",
    "ipykernel.debugger",
    "ipykernel.kernelapp",
    "ipywidgets",
    "matplotlib.pyplot",
    "nbgrader.apps.nbgraderapp",
    "pandas",
    "sklearn.calibration",
    "sklearn.ensemble",
    "skops.io",
    "sqlalchemy.dialects.sqlite",
    "typer",
]


class Fork:
    """One run of a program, on behalf of the `forked.py` at the other end of `client`."""

    def __init__(self, client):
        self.client, self.pid, self.status = client, os.getpid(), 1
        request, streams, _, _ = socket.recv_fds(client, 2**18, 3)
        self.arguments, folder, variables = marshal.loads(request)
        client.send(b"%d" % self.pid)
        # If the client is killed, its socket closes, and SIGIO then ends this process.
        fcntl.fcntl(client, fcntl.F_SETOWN, self.pid)
        fcntl.fcntl(client, fcntl.F_SETFL, os.O_ASYNC)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for descriptor, stream in enumerate(streams):
            os.dup2(stream, descriptor)
            os.close(stream)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        sys.modules["numpy"].random.seed()  # Otherwise every fork would draw the same numbers.
        if "ipykernel_launcher" in self.arguments:  # Its own choice would come too late.
            sys.modules["matplotlib"].use("module://matplotlib_inline.backend_inline")

    def run(self):
        try:
            if self.arguments[0] == "-m":
                sys.argv, sys.path[0] = self.arguments[1:], os.getcwd()
                runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
            else:
                sys.argv, sys.path[0] = self.arguments, os.path.dirname(self.arguments[0])
                runpy.run_path(sys.argv[0], run_name="__main__")
            sys.exit()
        except SystemExit as end:
            self.status = end.code if isinstance(end.code, int) else int(end.code is not None)
            raise

    def leave(self):
        """Tearing down the modules would copy every page that is shared with the server."""
        sys.__stdout__.flush()
        sys.__stderr__.flush()
        if os.getpid() == self.pid:  # The program may have made forks of its own.
            self.client.send(b"%d" % self.status)
        os._exit(self.status)


def warm_up():
    """Import the dependencies, and fill the caches that each fork would otherwise fill again."""
    for name in DEPENDENCIES:
        importlib.import_module(name)
    import nbformat
    import pandas
    import sklearn.ensemble
    import sqlalchemy.orm

    sqlalchemy.orm.configure_mappers()
    for minor in (4, 5):
        nbformat.validate(nbformat.v4.new_notebook(nbformat_minor=minor))
    sklearn.ensemble.RandomForestClassifier(2).fit(pandas.DataFrame({"x": [0.0, 1.0]}), [0, 1])
    # A kernel's first traceback would look up the real path of every module.
    inspect.getmodule(compile("", "no such file", "exec"))


def serve(listener):
    """Serve until stdin closes."""
    fork = None
    atexit.register(lambda: fork and fork.leave())  # The first to be registered runs last.
    warm_up()
    gc.freeze()  # A collection in a fork would otherwise copy every page.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        client, _ = listener.accept()
        if not os.fork():
            listener.close()
            fork = Fork(client)
            fork.run()
        client.close()


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))

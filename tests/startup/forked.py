"""Run `SCRIPT ...` or `-m MODULE ...` as `python` would, but in a fork of `fork_server.py`.

The fork gets this process's streams, folder and environment. It is interrupted when this process
is, and is killed when this process ends.
"""

import marshal
import os
import signal
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.connect(os.environ["FORK_SERVER"])
        request = marshal.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)])
        socket.send_fds(server, [request], [0, 1, 2])
        pid = int(server.recv(32))
        signal.signal(signal.SIGINT, lambda *_: os.kill(pid, signal.SIGINT))
        sys.exit(int(server.recv(32) or 255))  # A fork that crashes sends no status.

"""Run `SCRIPT ...` or `-m MODULE ...` as `python` would, but in a fork of `fork_server.py`.

The fork gets this process's streams, folder and environment. It is interrupted when this process
is, and is killed when this process ends. Like a kernel, this process ends when its parent does.
"""

import marshal
import os
import select
import signal
import socket
import sys

if __name__ == "__main__":
    parent = os.getppid()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.connect(os.environ["FORK_SERVER"])
        request = marshal.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)])
        socket.send_fds(server, [request], [0, 1, 2])
        pid = int(server.recv(32))
        signal.signal(signal.SIGINT, lambda *_: os.kill(pid, signal.SIGINT))
        while not select.select([server], [], [], 0.2)[0]:
            if os.getppid() != parent:
                sys.exit(255)
        sys.exit(int(server.recv(32) or 255))  # A fork that crashes sends no status.

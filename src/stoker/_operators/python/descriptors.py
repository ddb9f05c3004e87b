"""Passes open files between a pipeline and its workers.

multiprocessing has functions for this, but on macOS and in newer Pythons their sender waits for the receiver's answer.
That would stall behind a busy worker, and take a byte of its reply.
"""

import os
import socket
from multiprocessing.connection import Connection


def socket_of(connection: Connection) -> socket.socket:
    end = socket.socket(fileno=os.dup(connection.fileno()))
    end.setblocking(True)  # socket.setdefaulttimeout would otherwise make the connection itself non-blocking
    return end


def send_descriptor(connection: Connection, descriptor: int) -> None:
    with socket_of(connection) as end:
        socket.send_fds(end, [b"\0"], [descriptor])


def receive_descriptor(connection: Connection) -> int:
    with socket_of(connection) as end:
        message, descriptors, _, _ = socket.recv_fds(end, 1, 1)
    if not message:
        raise EOFError
    if not descriptors:
        raise OSError("shared memory could not be received, since too many files are open. Raise ulimit -n.")
    return descriptors[0]

"""Telling systemd how the worker is, for units with Type=notify."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(state.encode(), "\0" + path[1:] if path[0] == "@" else path)

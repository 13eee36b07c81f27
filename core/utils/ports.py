"""Finds a port for a subprocess to listen on."""

import socket


def free_port() -> int:
    """Returns a loopback port that is unused at the moment. It is not reserved."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])

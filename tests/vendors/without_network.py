import socket
from contextlib import ExitStack, contextmanager
from unittest import mock


@contextmanager
def no_network():
    """Refuses every connection and look-up, and gives the list of those that were tried."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise RuntimeError(f"These tests must stay offline, and one tried {arguments}.")

    with ExitStack() as patches:
        for name in ("connect", "connect_ex", "sendto"):
            patches.enter_context(mock.patch.object(socket.socket, name, refuse))
        for name in ("getaddrinfo", "gethostbyname"):
            patches.enter_context(mock.patch.object(socket, name, refuse))
        yield attempts

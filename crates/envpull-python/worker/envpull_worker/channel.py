"""The two descriptors that lead to the host."""

import os

from . import wire

SOCKET, MEMORY = 3, 4


def send(data: bytes) -> None:
    sent = os.write(SOCKET, data)
    while sent < len(data):
        sent += os.write(SOCKET, memoryview(data)[sent:])


def whole(start: bytes) -> bytes:
    """Reads the rest of a message, and gives its kind and value."""
    data = bytearray(start)
    while len(data) < 4 or len(data) < 4 + wire.LENGTH.unpack_from(data)[0]:
        more = os.read(SOCKET, 1 << 20)
        if not more:
            raise ConnectionResetError
        data += more
    return bytes(data[4:])

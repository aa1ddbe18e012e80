"""The frames on a serial line. `examples/arduino_rig/arduino_rig.ino` is the other end.

A frame is two marker bytes, a little-endian body of fixed size, and the CRC-16/CCITT-FALSE of both.
"""

import struct
from binascii import crc_hqx
from enum import IntEnum


class Order(IntEnum):
    OFF = 0
    DRIVE = 1
    RESET = 2  # motors off, encoders to zero, and unlock


class Status(IntEnum):
    OFF = 0
    DRIVING = 1
    TIMED_OUT = 2  # locked until RESET
    BOOTED = 3  # locked until RESET


class Frame:
    def __init__(self, marker: bytes, body: str) -> None:
        self._marker = marker
        self._body = struct.Struct(body)
        self.size = len(marker) + self._body.size + 2

    def pack(self, *fields: int) -> bytes:
        data = self._marker + self._body.pack(*fields)
        return data + _checksum(data)

    def take(self, stream: bytearray) -> list[tuple[int, ...]]:
        """Remove and return the intact frames. Noise is dropped; the start of a split frame stays."""
        frames = list[tuple[int, ...]]()
        while (start := stream.find(self._marker)) >= 0:
            del stream[:start]
            if len(stream) < self.size:
                return frames
            if _checksum(stream[: self.size - 2]) == stream[self.size - 2 : self.size]:
                frames.append(self._body.unpack_from(stream, len(self._marker)))
                del stream[: self.size]
            else:
                del stream[0]  # a true frame may begin inside a damaged one
        del stream[:-1]  # the last byte may be half a marker
        return frames


def _checksum(data: bytes | bytearray) -> bytes:
    return crc_hqx(data, 0xFFFF).to_bytes(2, "little")


COMMAND = Frame(b"\xa5C", "<HBBhh")
"""To the board: sequence number, `Order`, time-out in units of 10 ms, front and tail millivolts."""

REPORT = Frame(b"\xa5R", "<HBii")
"""From the board: the sequence number of the last command, `Status`, pitch and yaw counts."""

"""PRELOGIN, the choice of encryption, and LOGIN7."""

import socket
import struct
from typing import NamedTuple

from .framing import PacketType, ProtocolError
from .tls import TlsTransport

VERSION_OPTION, ENCRYPTION_OPTION, INSTANCE_OPTION, THREAD_OPTION, MARS_OPTION = range(5)
LAST_OPTION = 0xFF
ENCRYPT_LOGIN_ONLY, ENCRYPT_ALL, ENCRYPT_NOTHING = range(3)
TLS_HANDSHAKE_RECORD = b"\x16"


class LoginRequest(NamedTuple):
    user: str
    password: str
    app_name: str
    database: str
    packet_size: int
    encrypted: bool


def read_login(stream, tls_context, major_version, only_strict=False):
    """Takes a new connection up to its login request, which the caller must answer."""
    tls = TlsTransport(stream.socket, tls_context)
    strict = stream.socket.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE_RECORD
    if strict:
        tls.shake_hands_directly()
        stream.transport = tls
    elif only_strict:
        raise ConnectionResetError("The server takes strict encryption only")

    wish = _prelogin_options(_expect(stream, PacketType.PRELOGIN))[ENCRYPTION_OPTION][0]
    encryption = wish if wish in (ENCRYPT_LOGIN_ONLY, ENCRYPT_NOTHING) else ENCRYPT_ALL
    stream.write_message(_prelogin_reply(major_version, encryption))
    if not strict and encryption != ENCRYPT_NOTHING:
        tls.shake_hands_in_packets(stream)
        stream.transport = tls

    payload = _expect(stream, PacketType.LOGIN7)
    encrypted = strict or encryption == ENCRYPT_ALL
    if not encrypted:
        stream.transport = stream.socket
    return _parse_login(payload, encrypted)


def _expect(stream, packet_type):
    message = stream.read_message()
    if message.type != packet_type:
        raise ProtocolError(f"Expected {packet_type.name}, got packet type {message.type}")
    return message.payload


def _prelogin_options(payload):
    options = {}
    position = 0
    while payload[position] != LAST_OPTION:
        option, offset, length = struct.unpack_from(">BHH", payload, position)
        options[option] = payload[offset : offset + length]
        position += 5
    return options


def _prelogin_reply(major_version, encryption):
    options = {
        VERSION_OPTION: struct.pack(">BBHH", major_version, 0, 1000, 0),
        ENCRYPTION_OPTION: bytes([encryption]),
        INSTANCE_OPTION: b"\0",
        THREAD_OPTION: b"",
        MARS_OPTION: b"\0",
    }
    directory = values = b""
    for option, value in options.items():
        directory += struct.pack(">BHH", option, 5 * len(options) + 1 + len(values), len(value))
        values += value
    return directory + bytes([LAST_OPTION]) + values


def _parse_login(payload, encrypted):
    def field(position):
        offset, characters = struct.unpack_from("<HH", payload, position)
        return payload[offset : offset + 2 * characters]

    masked = (byte ^ 0xA5 for byte in field(44))
    return LoginRequest(
        user=field(40).decode("utf-16-le"),
        password=bytes((byte << 4 | byte >> 4) & 0xFF for byte in masked).decode("utf-16-le"),
        app_name=field(48).decode("utf-16-le"),
        database=field(68).decode("utf-16-le"),
        packet_size=min(max(struct.unpack_from("<I", payload, 8)[0] or 4096, 512), 32767),
        encrypted=encrypted,
    )

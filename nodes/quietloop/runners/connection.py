"""An MQTT 3.1.1 client for timed loops: one thread, `select`, QoS 0 and clean sessions."""

import select
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from quietloop.errors import RunError
from quietloop.runners.address import Address, credentials

Handler = Callable[[bytes, bool], None]
"""Takes a payload, and whether it is a retained copy."""

RETRY = 0.2
MAX_UNSENT = 8 * 2**20
"""Bytes that may wait for a stalled broker. Beyond that, messages are dropped."""
TLS_RECORD = 2**14
"""A read of this many bytes leaves nothing inside TLS, where `select` would not see it."""


class _Client(paho.Client):
    """paho asks the system for each packet in three pieces. This asks once for all that has come."""

    unread = b""

    def _sock_recv(self, bufsize: int) -> bytes:
        data = self.unread or super()._sock_recv(max(bufsize, TLS_RECORD))
        self.unread = data[bufsize:]
        return data[:bufsize]


class Connection:
    """It reconnects by itself. What is published while it is down is dropped, as old data is of no use."""

    def __init__(self, address: Address) -> None:
        self.address, self.handlers = address, dict[str, Handler]()
        self.is_up, self.up_since, self.trouble = False, 0.0, "no answer"
        self.received = 0
        self._refused, self._unsent, self._chores_at = False, 0, 0.0
        self._dialler = threading.Thread()
        client = self._client = _Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(*credentials())
        if context := address.tls():
            client.tls_set_context(context)
        client.connect_timeout = 1
        client.on_socket_open = self._on_socket_open
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_message
        client.connect_async(address.host, address.port, keepalive=10)

    def open(self, timeout: float, is_stopped: Callable[[], bool]) -> None:
        """Connect and subscribe to the topics of `handlers`."""
        deadline = time.monotonic() + timeout
        while not self.is_up and not is_stopped():
            if self._refused or time.monotonic() > deadline:
                raise RunError(f"cannot connect to the broker at {self.address}: {self.trouble}")
            self.poll(0.05)

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        if self.is_up and self._unsent < MAX_UNSENT:
            self._client.publish(topic, payload, retain=retain)
            self._unsent = self._unsent + len(payload) + 500 if self._client.want_write() else 0

    def cork(self, is_on: bool) -> None:
        """On Linux, gather what is published into one TCP segment, until this is turned off or for 0.2 s."""
        link: Any = self._client.socket()
        if self.is_up and sys.platform == "linux":
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, is_on)

    def poll(self, timeout: float) -> None:
        """Wait for at most `timeout` seconds, and handle at most one packet."""
        client = self._client
        if (now := time.monotonic()) >= self._chores_at and not self._dialler.is_alive():
            self._chores_at = now + RETRY
            self._keep_up()
        if self._dialler.is_alive():
            self._dialler.join(min(timeout, RETRY))
            return
        link: Any = client.socket()
        if link is None:
            time.sleep(min(timeout, RETRY))
            return
        writers = [link] if client.want_write() else []
        if client.unread and not writers:
            client.loop_read()
            return
        readable, writable, _ = select.select([link], writers, [], 0 if client.unread else timeout)
        if writable:
            client.loop_write()
        elif not writers:
            self._unsent = 0
        if readable or client.unread:
            client.loop_read()

    def close(self) -> None:
        """Leave once the broker has taken all that was published, or after two seconds."""
        deadline = time.monotonic() + 2
        if self.is_up:
            # The answer shows that the broker has read all before it. Closing sooner might reset the stream.
            self._client.on_unsubscribe = lambda *_: self._client.disconnect()  # type: ignore[assignment]
            self._client.unsubscribe(list(self.handlers))
        while self.is_up and time.monotonic() < deadline:
            self.poll(0.05)
        if link := self._client.socket():
            link.close()

    def _keep_up(self) -> None:
        if self._client.socket() is not None:
            self._client.loop_misc()
            return
        # A name or a host that does not answer blocks for seconds, in which a plant must go on and fail safe.
        self._dialler = threading.Thread(target=self._dial, daemon=True)
        self._dialler.start()

    def _dial(self) -> None:
        try:
            self._client.reconnect()
        except OSError as error:
            self.trouble = error.strerror or str(error)
            self._refused = isinstance(error, ssl.SSLCertVerificationError)

    def _on_socket_open(self, _client: Any, _data: Any, link: Any) -> None:
        self._client.unread = b""
        with suppress(OSError):  # Without this, two small messages in a row stall for 40 ms.
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _on_connect(self, client: paho.Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._refused = reason != "Server unavailable"
            self.trouble = f"{str(reason).lower()}; check QUIETLOOP_USERNAME and QUIETLOOP_PASSWORD"
        else:
            client.subscribe([(topic, 0) for topic in self.handlers])

    def _on_subscribe(self, *_: Any) -> None:
        self.is_up, self.up_since, self._unsent = True, time.monotonic(), 0

    def _on_disconnect(self, *_: Any) -> None:
        self.is_up = False

    def _on_message(self, _client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        self.received += 1
        if handler := self.handlers.get(message.topic):
            handler(bytes(message.payload), message.retain)

"""Where a broker is. Credentials come from the environment, so no record, log or process list shows them."""

import os
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from quietloop.errors import InputError

LOCAL = "mqtt://127.0.0.1:1883"


class Address(NamedTuple):
    host: str
    port: int
    secure: bool = False

    @classmethod
    def parse(cls, url: str) -> "Address":
        if "@" in url:
            raise InputError("--broker: leave credentials out; set QUIETLOOP_USERNAME and QUIETLOOP_PASSWORD")
        try:
            parts = urlsplit(url if "//" in url else f"mqtt://{url}")
            if parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.hostname.encode("idna"):
                secure = parts.scheme == "mqtts"
                return cls(parts.hostname, parts.port or (8883 if secure else 1883), secure)
        except ValueError:
            pass
        raise InputError(f"--broker {url}: expected mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.secure else 'mqtt'}://{host}:{self.port}"

    def tls(self) -> ssl.SSLContext | None:
        if not self.secure:
            return None
        authority = os.environ.get("QUIETLOOP_CA_FILE") or None
        try:
            return ssl.create_default_context(cafile=authority)
        except OSError as error:
            raise InputError(f"QUIETLOOP_CA_FILE: {authority}: {error.strerror}") from None


def credentials() -> tuple[str | None, str | None]:
    password = os.environ.get("QUIETLOOP_PASSWORD")
    if file := os.environ.get("QUIETLOOP_PASSWORD_FILE"):
        try:
            password = Path(file).read_text(encoding="utf-8-sig").strip("\r\n")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"QUIETLOOP_PASSWORD_FILE: cannot read {file}: {type(error).__name__}") from None
    return os.environ.get("QUIETLOOP_USERNAME") or None, password or None

"""A private broker on loopback: Mosquitto if it is installed, or else amqtt.

Run as `python -m quietloop.runners.broker PORT`, it lives until its standard input closes, so it never
outlives the process that started it.
"""

import asyncio
import logging
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from quietloop.runners.stopping import watch_stdin

MOSQUITTO = """
listener {port} 127.0.0.1
allow_anonymous true
set_tcp_nodelay true
max_packet_size 2000000
max_queued_messages 20000
max_queued_bytes 50000000
log_type error
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def find_mosquitto() -> str | None:
    """QUIETLOOP_MOSQUITTO names another program, or if empty asks for amqtt."""
    places = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"])
    return shutil.which(os.environ.get("QUIETLOOP_MOSQUITTO", "mosquitto") or os.devnull, path=places)


def _register() -> Path:
    return user_cache_path("quietloop") / "brokers"


def private_brokers() -> list[str]:
    """The addresses of this user's private brokers, so that `quietloop inject` needs none."""
    found = []
    for entry in sorted(_register().glob("[0-9]*")):
        try:
            socket.create_connection(("127.0.0.1", int(entry.name)), timeout=1).close()
            found.append(f"mqtt://127.0.0.1:{entry.name}")
        except OSError:
            entry.unlink(missing_ok=True)
    return found


def _serve_mosquitto(program: str, port: int, orphaned: threading.Event) -> int:
    with tempfile.TemporaryDirectory() as folder:
        configuration = Path(folder, "mosquitto.conf")
        configuration.write_text(MOSQUITTO.format(port=port))
        with subprocess.Popen([program, "-c", configuration], stdin=subprocess.DEVNULL) as process:
            while process.poll() is None and not orphaned.wait(0.25):
                _advertise(port)
            process.kill()
    return 0 if orphaned.is_set() else 1


async def _serve_amqtt(port: int, orphaned: threading.Event) -> int:
    from amqtt.broker import Broker

    logging.disable()
    plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    await Broker({"listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}}, "plugins": plugins}).start()
    while not await asyncio.to_thread(orphaned.wait, 0.2):
        _advertise(port)
    return 0


def _advertise(port: int) -> None:
    if not (entry := _register() / str(port)).exists():
        with suppress(OSError):  # With no home to write in, `inject` needs --broker.
            entry.parent.mkdir(parents=True, exist_ok=True)
            entry.touch()


def main(port: int) -> None:
    watch_stdin(orphaned := threading.Event())
    try:
        if program := find_mosquitto():
            status = _serve_mosquitto(program, port, orphaned)
        else:
            status = asyncio.new_event_loop().run_until_complete(_serve_amqtt(port, orphaned))
    finally:
        with suppress(OSError):
            (_register() / str(port)).unlink()
    os._exit(status)  # amqtt's own shutdown waits for its clients.


if __name__ == "__main__":
    main(int(sys.argv[1]))

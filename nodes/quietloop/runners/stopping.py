"""The ways in which a process is asked to stop."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """An event that Ctrl-C, SIGTERM and a closed terminal set, in place of ending the process."""
    stop = threading.Event()
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    ignored = signal.SIG_IGN  # As `nohup` leaves SIGHUP.
    numbers = [number for number in numbers if number == signal.SIGINT or signal.getsignal(number) != ignored]
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def watch_stdin(orphaned: threading.Event) -> int:
    """Set `orphaned` when the standard input closes, as it does however the parent ends. Return its new descriptor."""
    pipe = os.dup(0)
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)  # On Windows, loading a library can hang while the standard input is being read.

    def watch() -> None:
        while os.read(pipe, 1024):
            pass
        orphaned.set()

    threading.Thread(target=watch, daemon=True).start()
    return pipe

"""Child processes that cannot be left behind."""

import logging
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

log = logging.getLogger("quietloop.nodes")

BLAME = "failed: "
"""A child with children of its own prints this, a name and an exit status, to say which of them has failed."""


class Child:
    """A Python module in a session of its own, out of reach of Ctrl-C. It stops when its input closes."""

    def __init__(self, name: str, *arguments: str) -> None:
        self.name, self._said, self._status = name, deque[str](maxlen=20), 0
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={
                "OPENBLAS_NUM_THREADS": "1",
                **os.environ,
                "PYTHONPATH": os.pathsep.join(sys.path),  # A user's part imports what it can import here.
                "PYTHONIOENCODING": "utf-8",
                "PYTHONUNBUFFERED": "1",
            },
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                if blamed := re.fullmatch(rf"{BLAME}(\w+) (-?\d+)\n", line):
                    self.name, self._status = blamed[1], int(blamed[2])
                elif line.startswith("error: ") or self._said:
                    self._said.append(line.removeprefix("error: ").rstrip())
                else:
                    log.warning("%s: %s", self.name, line.rstrip())

    def failure(self) -> str | None:
        """Why the child has ended, if it has and should not have."""
        if not self.process.poll():
            return None
        self._listener.join(0.5)
        status = self._status or self.process.returncode
        cause = f"killed by {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
        return f"the {self.name} stopped: {chr(10).join(self._said) or cause}"

    def ask_to_stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)  # With whatever it started.
        self.process.wait()


def stop_all(children: Iterable[Child], grace: float = 2.0) -> None:
    children, deadline = list(children), time.monotonic() + grace
    for child in children:
        child.ask_to_stop()
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
        child.kill()

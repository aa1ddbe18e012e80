"""Child processes that cannot be left behind."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import IO

log = logging.getLogger("quietloop.nodes")


class Output:
    """Logs what a process prints, and keeps its error. One without a name speaks for others, and names them itself."""

    def __init__(self, name: str, stream: IO[str]) -> None:
        self._name, self._error = name, deque[str](maxlen=20)
        self._listener = threading.Thread(target=self._listen, args=(stream,), daemon=True)
        self._listener.start()

    def _listen(self, stream: IO[str]) -> None:
        with stream:
            for line in map(str.rstrip, stream):
                if line.startswith("error: ") or self._error:
                    self._error.append(line.removeprefix("error: "))
                else:
                    log.warning("%s", f"{self._name}: {line}" if self._name else line)

    def wait(self) -> None:
        """For the last lines of a process that has ended."""
        self._listener.join(0.5)

    def failure(self, status: int) -> str:
        """Why the process has ended with this exit status."""
        self.wait()
        error = "\n".join(self._error)
        cause = f"killed by {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
        return error if error and not self._name else f"the {self._name or 'nodes'} stopped: {error or cause}"


class Child:
    """A Python module in a session of its own, out of reach of Ctrl-C. It stops when its input closes."""

    def __init__(self, name: str, *arguments: str) -> None:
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
        assert self.process.stdout
        self._output = Output(name, self.process.stdout)

    def failure(self) -> str | None:
        """Why the child has ended, if it has and should not have."""
        return self._output.failure(status) if (status := self.process.poll()) else None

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

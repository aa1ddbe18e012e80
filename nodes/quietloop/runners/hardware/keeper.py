"""A watchdog for a device that has none: a second process holds the device, and cuts it on silence."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from quietloop.errors import RunError
from quietloop.runners.hardware.driver import Driver, Pair, Reading

OPEN_TIMEOUT = 30.0
CALL_TIMEOUT = 2.0


class KeptDriver:
    """Runs `open_driver()` in a keeper process. If either process dies or hangs, the other cuts."""

    def __init__(self, open_driver: Callable[[], Driver], watchdog: float) -> None:
        context = multiprocessing.get_context("spawn")
        self._open_driver, self._watchdog, self._timeout = open_driver, watchdog, OPEN_TIMEOUT
        self._pipe, far_end = context.Pipe()
        self._keeper = context.Process(target=_keep, args=(open_driver, watchdog, far_end))
        self._keeper.start()
        far_end.close()
        try:
            self.read()
        except BaseException:
            self._dismiss()
            raise
        self._timeout = CALL_TIMEOUT

    def read(self) -> Reading:
        reading: Reading = self._call("read")
        return reading

    def enable(self) -> None:
        self._call("enable")
        self._timeout = self._watchdog  # From here on, this process is the keeper's watchdog.

    def write(self, volts: Pair) -> None:
        self._call("write", volts)

    def close(self) -> None:
        if not self._pipe.closed and not self._dismiss():
            self._open_driver().close()  # opening a device cuts its motors

    def _dismiss(self) -> bool:
        """End the keeper, and return whether it closed the device."""
        self._pipe.close()
        self._keeper.join(CALL_TIMEOUT)
        self._keeper.kill()
        self._keeper.join()
        return self._keeper.exitcode == 0

    def _call(self, method: str, *arguments: object) -> Any:
        with suppress(OSError):  # a keeper that has gone may have left its reason in the pipe
            self._pipe.send((method, arguments))
        try:
            if not self._pipe.poll(self._timeout):
                self._keeper.kill()  # So that `close` does not wait for it.
                raise RunError(f"the device did not answer in {self._timeout * 1e3:g} ms")
            answer = self._pipe.recv()
        except (EOFError, OSError):
            answer = RunError("the process that held the device has died")
        if isinstance(answer, RunError):
            raise answer
        return answer


def _keep(open_driver: Callable[[], Driver], watchdog: float, pipe: Any) -> None:
    # What is aimed at the node, or at its whole process group, must not end the keeper too.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()
    patience = None
    with suppress(EOFError, OSError):
        try:
            with closing(open_driver()) as driver:
                while pipe.poll(patience):
                    method, arguments = pipe.recv()
                    if method == "enable":
                        patience = watchdog
                    pipe.send(getattr(driver, method)(*arguments))
            pipe.send(RunError(f"the watchdog expired: no write for {watchdog * 1e3:g} ms"))
        except RunError as error:
            pipe.send(error)

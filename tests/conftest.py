import os
import socket
import subprocess
import sys
import time

import pytest
from hypothesis import HealthCheck, settings
from platformdirs import user_cache_path

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("quick")
os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("quietloop") / "compiled"))  # One for all tests.


def pytest_sessionstart(session):
    """Compile the roles once, rather than in each worker and node while a test's time-outs run."""
    if not hasattr(session.config, "workerinput"):
        subprocess.run([sys.executable, "-m", "quietloop.runners.precompile", "aero2"], check=True)


def pytest_collection_modifyitems(items):
    """Tests that mostly wait for processes go first, so that the others fill the idle time."""
    items.sort(key=lambda item: ("stack" not in item.path.parts, "runners" not in item.path.parts))


@pytest.fixture(autouse=True)
def _private_surroundings(tmp_path, monkeypatch):
    """No test sees the user's brokers or credentials, or leaves a run in the checkout."""
    for name in [name for name in os.environ if name.startswith("QUIETLOOP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("quietloop.runners.broker.user_cache_path", lambda name: tmp_path / ".cache" / name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)


class Broker:
    """A real broker on loopback, which a test may stop and start again."""

    def __init__(self):
        from quietloop.runners.broker import free_port

        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        command = [sys.executable, "-m", "quietloop.runners.broker", str(self.port)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        for _ in range(1200):
            try:
                return socket.create_connection(("127.0.0.1", self.port)).close()
            except OSError:
                time.sleep(0.05)
        raise TimeoutError("the broker did not start")

    def stop(self):
        self.process.stdin.close()
        self.process.wait(20)


@pytest.fixture
def broker():
    started = Broker()
    yield started
    started.stop()


@pytest.fixture
def spawn():
    """Starts `quietloop ARGUMENTS...`, and kills what is left of it when the test ends."""
    processes = []

    def start(*arguments, **options):
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
        } | options
        processes.append(subprocess.Popen([sys.executable, "-m", "quietloop", *map(str, arguments)], **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        print(process.args[3:], process.communicate())  # Shown if the test fails.


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command line in this process, and returns its exit status, stdout and stderr."""
    from quietloop.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["quietloop", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return (ending.value.code, *capsys.readouterr())

    return run

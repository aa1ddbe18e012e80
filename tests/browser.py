"""Opens a page in headless Chromium, through the DevTools protocol on a pipe."""

import base64
import itertools
import json
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

import pytest


class Tab:
    """`errors` holds what the console complained of, and `requests` every address that the page asked for."""

    def __init__(self, process):
        self._process, self._ids, self._unread, self._session = process, itertools.count(1), b"", {}
        self.errors, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Log", "Network", "Page", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=1100, height=900, deviceScaleFactor=1, mobile=False)

    def open(self, path):
        """Load a file, and wait until its figures are drawn."""
        self._url = Path(path).resolve().as_uri()
        self.call("Page.navigate", url=self._url)
        while not self.evaluate("location.protocol == 'file:' && document.readyState == 'complete'"):
            pass
        self.evaluate("window.drawn")

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)")

    def screenshot(self, path):
        area = {"x": 0, "y": 0, "width": 1100, "height": self.evaluate("document.body.scrollHeight"), "scale": 1}
        image = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip=area)
        Path(path).write_bytes(base64.b64decode(image["data"]))

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != request["id"]:
            self._note(message.get("method"), message.get("params"))
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has stopped"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def _note(self, event, details):
        if event == "Network.requestWillBeSent":
            if not (url := details["request"]["url"]).startswith(("data:", "blob:", self._url)):
                self.requests.append(url)
        elif event == "Runtime.exceptionThrown":
            self.errors.append(str(details["exceptionDetails"]))
        elif event == "Runtime.consoleAPICalled" and details["type"] == "error":
            self.errors.append(str(details["args"]))
        elif event == "Log.entryAdded" and details["entry"]["level"] == "error":
            self.errors.append(details["entry"]["text"])


@contextmanager
def opened(path):
    """A tab that shows `path`. Skips the test if there is no Chromium."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Root cannot use the sandbox. No name resolves, so the browser's own services reach nothing either.
        flags = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking"
        command = [chromium, *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
        on_pipes = 'exec "$@" --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        with Popen(["sh", "-c", on_pipes, "sh", *command], stdin=PIPE, stdout=PIPE) as process:
            try:
                tab = Tab(process)
                tab.open(path)
                yield tab
            finally:
                process.terminate()


def check_page(path):
    """Assert that a page draws every figure with no error and no request. Return all the text that it shows."""
    with opened(path) as tab:
        assert len(tab.texts(".js-plotly-plot")) == len(tab.texts("figure"))
        text = "\n".join(tab.texts("header, main > :not(figure), figcaption, svg text"))
        assert (tab.errors, tab.requests) == ([], [])
    return text

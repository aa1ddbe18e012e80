"""Drives the real compose files, in a copy of the project that belongs to an ordinary user."""

import json
import os
import shutil
import subprocess
import urllib.parse
import urllib.request
from functools import cache
from pathlib import Path

import pytest

from quietloop.runners.broker import free_port
from quietloop.runners.peers import NODES
from stack import debian_images

CHECKOUT = Path(__file__).parents[2]
OWNER = 4321
NEEDED = (
    "Dockerfile .dockerignore docker-compose.yml docker-compose.secure.yml pyproject.toml constraints.txt "
    "README.md LICENSE broker grafana nodes scenarios"
)
WITHOUT_GRAFANA = ("--scale", "grafana=0")


def works(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


@cache
def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if works(*command, "version"):
            return command
    pytest.skip("needs Docker Compose")


class Stack:
    def __init__(self, folder):
        if not works("docker", "info") or not shutil.which("debootstrap") or os.geteuid() != 0:
            pytest.skip("needs a Docker Engine, and root with debootstrap to make its images")
        self.folder, self.files, self.name = folder, ["docker-compose.yml"], f"quietloop-test-{os.getpid()}"
        for name in NEEDED.split():
            if (CHECKOUT / name).is_dir():
                shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "secrets"))
            else:
                shutil.copy(CHECKOUT / name, folder)
        folder.chmod(0o755)
        os.chown(folder, OWNER, OWNER)
        if output("docker", "info", "--format={{.CgroupDriver}}").strip() == "cgroupfs":
            # There all containers together get one process's share of the processor, so other tests starve the loop.
            fair = {service: {"cgroup_parent": "/"} for service in (*NODES, "broker", "prometheus")}
            fair["plant"]["restart"] = "on-failure"  # Even so, it may diverge time after time.
            (folder / "fair.json").write_text(json.dumps({"services": fair}))
            self.files.append("fair.json")
        self.port, self.secure_port, self.prometheus_port = free_port(), free_port(), free_port()
        images = debian_images.build()
        self.variables = images | {
            "QUIETLOOP_IMAGE": self.name,
            "QUIETLOOP_GRAFANA_IMAGE": images["QUIETLOOP_BASE_IMAGE"],  # Never started; Compose wants one to exist.
            "QUIETLOOP_MQTT_PORT": str(self.port),
            "QUIETLOOP_MQTTS_ADDRESS": f"127.0.0.1:{self.secure_port}",
            "QUIETLOOP_PROMETHEUS_PORT": str(self.prometheus_port),
        }

    def compose(self, *arguments):
        command = [*compose_command(), "-p", self.name, *(f"--file={file}" for file in self.files), *arguments]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("QUIETLOOP_")}
        return output(*command, cwd=self.folder, env=inherited | self.variables)

    def containers(self, service=None):
        labels = [f"project={self.name}", *([f"service={service}"] if service else [])]
        return output("docker", "ps", "-aq", *(f"--filter=label=com.docker.compose.{it}" for it in labels)).split()

    def docker(self, verb, service=None, *arguments):
        return output("docker", verb, *self.containers(service), *arguments)

    def inspect(self, service=None):
        return json.loads(self.docker("inspect", service))

    def ask(self, endpoint, **parameters):
        url = f"http://127.0.0.1:{self.prometheus_port}/api/v1/{endpoint}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as answer:
            return json.load(answer)["data"]

    def query(self, expression, *labels):
        """Prometheus's present values, by the values of `labels`."""
        found = self.ask("query", query=expression)["result"]
        return {tuple(it["metric"].get(label) for label in labels): float(it["value"][1]) for it in found}

    def records(self):
        return sorted(summary.parent for summary in self.folder.glob("runs/compose/*/summary.json"))


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=1800, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr if "logs" in command else done.stdout


def dashboard_queries():
    """Each query of each panel, and of the marks, with Grafana's variables as it fills them in at first."""
    board = json.loads((CHECKOUT / "grafana/dashboards/loop.json").read_text())
    targets = [target for panel in board["panels"] for target in panel.get("targets", ())]
    return [
        target["expr"].replace("$__rate_interval", "4s").replace("$__interval", "1s")
        for target in targets + board["annotations"]["list"]
    ]

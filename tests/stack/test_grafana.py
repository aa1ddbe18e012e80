"""The files in grafana/, against promtool, Grafana's SDK and each other. Grafana itself does not run."""

import configparser
import json
import runpy
import shutil
import subprocess

import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from stack.compose import CHECKOUT

GRAFANA = CHECKOUT / "grafana"
BOARD = json.loads((GRAFANA / "dashboards/loop.json").read_text())
SERVICES = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]


def read_yaml(name):
    return yaml.safe_load((GRAFANA / name).read_text())


@pytest.fixture
def settings():
    parser = configparser.ConfigParser()
    parser.read(GRAFANA / "grafana.ini")
    return parser


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus's promtool")
@pytest.mark.parametrize("check", ["check config prometheus.yml", "test rules rules.test.yml"])
def test_promtool_passes(check):
    done = subprocess.run(["promtool", *check.split()], cwd=GRAFANA / "prometheus", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_dashboard_is_what_its_source_builds():
    assert json.loads(runpy.run_path(GRAFANA / "dashboard.py")["build"]()) == BOARD, "run grafana/dashboard.py"


def test_grafanas_own_model_reads_the_dashboard_and_loses_nothing():
    register_default_plugins()
    assert json.loads(json.dumps(Dashboard.from_json(BOARD), cls=JSONEncoder)) == BOARD


def test_the_panels_fill_the_grid_once():
    boxes = [panel["gridPos"] for panel in BOARD["panels"]]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
    assert len({panel["id"] for panel in BOARD["panels"]}) == len(boxes)


def test_every_query_goes_to_the_provisioned_prometheus_at_its_pace(settings):
    (source,) = read_yaml("provisioning/datasources/prometheus.yml")["datasources"]
    for user in [panel for panel in BOARD["panels"] if panel["type"] != "row"] + BOARD["annotations"]["list"]:
        assert user["datasource"] == {"type": source["type"], "uid": source["uid"]}
    scrape = read_yaml("prometheus/prometheus.yml")["global"]["scrape_interval"]
    assert source["jsonData"]["timeInterval"] == scrape == BOARD["refresh"]
    assert settings["dashboards"]["min_refresh_interval"] == scrape


def test_the_paths_that_grafana_is_given_are_mounted(settings):
    mounts = {
        inside: CHECKOUT / outside for outside, inside, _ in (v.split(":") for v in SERVICES["grafana"]["volumes"])
    }
    assert all(path.exists() for path in mounts.values())
    (provider,) = read_yaml("provisioning/dashboards/quietloop.yml")["providers"]
    folder, _, name = settings["dashboards"]["default_home_dashboard_path"].rpartition("/")
    assert folder == provider["options"]["path"]
    assert (mounts[folder] / name).is_file()


def test_a_local_visitor_can_look_and_nobody_can_log_in(settings):
    assert dict(settings["auth.anonymous"]) == {"enabled": "true", "org_role": "Viewer"}
    assert settings.getboolean("security", "disable_initial_admin_creation")
    assert settings.getboolean("auth", "disable_login_form")
    assert not settings.getboolean("auth.basic", "enabled")
    assert all(port.startswith("127.0.0.1:") for service in SERVICES.values() for port in service.get("ports", ()))

"""The manual's examples, as they are printed. A reader works down each page, in an empty folder."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import quietloop
from quietloop.runners.broker import private_brokers
from quietloop.runners.hardware.settings import RigSettings, load_rig
from support import eventually, sim, ticks_recorded

ROOT = Path(__file__).parents[1]
PAGES = {page.relative_to(ROOT).as_posix(): page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}

NOT_RUN = {
    r"uv run quietloop run +#": "takes 20 s; test_install.py runs 1 s of it, from a wheel",
    r"uv run --extra test pytest": "is these tests",
    r"python examples/pendulum\.py": "parts/own/test_own_session.py runs it as printed",
    r"quietloop rig |python -m pip .* quanser_api": "needs a rig; runners/hardware has doubles",
    r"mosquitto &|for role in |python examples/mqtt_rig": "takes port 1883; test_flights.py uses a free one",
    r"dask |quietloop sweep .*--scheduler": "takes port 8786; analysis/test_sweep.py uses a free one",
    r"docker compose |quietloop node plant": "needs the stack; stack/test_compose.py brings it up",
    r"uv run broker/secure|export |quietloop inject --loss 10%": "needs a lab; stack/test_secured_broker.py makes one",
    r"ping ": "needs the reader's network",
    r"\[project\.entry-points": "needs an installed package; parts/own/test_own_files.py makes one",
    r"load run\.mat": "needs MATLAB",
}
"""How each example that is not run here begins, and why. Those that are commands of quietloop must still parse."""


def examples(page):
    """The language and text of each command, and of each other block of code."""
    for language, text in re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text(encoding="utf-8")):
        if language in ("sh", "bat"):
            yield from (("sh", line) for line in map(str.strip, text.splitlines()) if line and line[0] != "#")
        elif language not in ("text", "mermaid"):
            yield language, text


def write_flight(path):
    run = sim({"duration": 12, "reference.hold": 2}, "aero2")
    columns = [run[name] for name in ("time", "measured.pitch", "measured.yaw", "front_voltage", "tail_voltage")]
    np.savetxt(path, np.transpose(columns), delimiter=",", header="t_s,pitch_rad,yaw_rad,Vp_V,Vy_V", comments="")


PING = "".join(f"64 bytes from 192.0.2.7: icmp_seq={n} ttl=64 time={4 + n % 3} ms\n" for n in range(1, 30))
READERS_FILES = {
    "flight.csv": write_flight,
    "wifi.txt": lambda path: path.write_text(PING),
    "5g.csv": lambda path: path.write_text("time (s),delay (ms)\n0,8\n1,18\n2,6\n"),
    "my-loop.toml": lambda path: path.write_text('extends = "aero"\nduration = "8s"'),
}


def start_a_loop(spawn, monkeypatch):
    loop = spawn("run", "aero", "--set", "duration=inf", "--out", "live")
    eventually(lambda: loop.poll() is not None or (ticks_recorded(Path("live")) and private_brokers()))
    (broker,) = private_brokers()
    monkeypatch.setattr("quietloop.runners.inject.LOCAL", broker)  # Never the user's own stack.


@pytest.mark.parametrize("page", [name for name, page in PAGES.items() if any(examples(page))])
def test_the_examples_run(page, cli, spawn, monkeypatch):
    def succeed(*arguments):
        status, _, error = cli(*arguments)
        assert status == 0, f"{arguments}: {error}"

    monkeypatch.setattr("quietloop.cli.report.launch", lambda _: None)  # No browser opens.
    for language, text in examples(PAGES[page]):
        if any(re.match(start, text) for start in NOT_RUN):
            if text.startswith("quietloop "):
                succeed(*shlex.split(text, comments=True)[1:], "--help")
            continue
        for name, write in READERS_FILES.items():
            if name in text and not Path(name).exists():
                write(Path(name))
        if text.startswith("quietloop inject") and not private_brokers():
            start_a_loop(spawn, monkeypatch)

        if language == "sh":
            program, *arguments = shlex.split(text, comments=True)
            assert program == "quietloop", f"{text}: run it, or say why not in NOT_RUN"
            succeed(*arguments)
            continue
        named = re.match(r"# (\w+\.\w+)\n", text)
        (path := Path(named[1] if named else f"example.{language}")).write_text(text, encoding="utf-8")
        if language == "python":
            exec(text, {"__name__": "example"})
        elif re.search(r"(?m)^device =", text):
            load_rig(str(path))
        else:
            succeed("run", path, "--clock=sim")


def test_each_excuse_is_still_needed():
    texts = [text for page in PAGES.values() for _, text in examples(page)]
    starts = [start for excuse in NOT_RUN for start in excuse.split("|")]
    assert [start for start in starts if not any(re.match(start, text) for text in texts)] == []


def test_the_rig_file_shows_the_defaults():
    Path("rig.toml").write_text(next(text for kind, text in examples(PAGES["docs/hardware.md"]) if kind == "toml"))
    assert load_rig("rig.toml").limits.table() == pytest.approx(RigSettings(device="aero2").limits.table())


def test_the_error_of_an_own_part_reads_as_printed():
    page = PAGES["docs/own-parts.md"]
    (_, code), (_, scenario), *_ = examples(page)
    Path("tank.py").write_text(code.replace("u[0]", "u[1]"))
    Path("tank.toml").write_text(scenario)
    with pytest.raises((quietloop.InputError, quietloop.RunError)) as caught:
        sim(None, "tank.toml")
    assert f"error: {caught.value}\n" in page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for name, page in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{name}: {file}"
            assert not anchor or anchor in anchors(target), f"{name}: {file}#{anchor}"

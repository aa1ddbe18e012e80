"""The manual's examples, as they are printed."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Examples that need a rig, a running loop, a cluster or a file of the reader's own have tests of their own.
QUICK = re.compile(r"quietloop (scenarios|report|export|run (?!fit/|tank\.toml)(?!.*wifi\.txt).*--clock sim)")
SELF_CONTAINED = ("README.md", "network.md", "records.md", "reports.md", "scenarios.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = [line.removeprefix("uv run ") for block in blocks(page, "sh") for line in block.splitlines()]
    return [line for line in lines if line.startswith("quietloop ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_run_or_at_least_parse(page, cli):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    for line in commands(page):
        status, _, error = cli(*shlex.split(line, comments=True)[1:], *([] if QUICK.match(line) else ["--help"]))
        assert status == 0, f"{line}: {error}"
    if page.name in SELF_CONTAINED and page.parent.name != "methods":
        for code in blocks(page, "python"):
            exec(code, {})
        for text in blocks(page, "toml"):
            Path("example.toml").write_text(text, encoding="utf-8")
            assert cli("run", "example.toml", "--clock=sim")[0] == 0

import os
import subprocess

import psutil
import pytest

from quietloop.runners.core import SharedCore
from support import eventually


@pytest.fixture
def processes():
    with subprocess.Popen("cat | cat", shell=True, stdin=subprocess.PIPE) as shell:
        root = psutil.Process(shell.pid)
        eventually(lambda: len(root.children()) == 2)
        yield [root, *root.children()]


def cores(processes):
    return {core for process in processes for core in process.cpu_affinity()}


@pytest.mark.parametrize(("is_lockstep", "policy"), [(False, os.SCHED_OTHER), (True, os.SCHED_BATCH)])
def test_a_loop_shares_one_core_until_that_is_too_little(processes, is_lockstep, policy):
    core = SharedCore([processes[0].pid], is_lockstep)
    assert {os.sched_getscheduler(process.pid) for process in processes} == {policy}
    for ticks, missed in (10, 10), (250, 15), (100_000, 500):
        core.review({"ticks": ticks, "missed_ticks": missed})
        assert len(cores(processes)) == 1
    core.review({"ticks": 100_250, "missed_ticks": 600})
    assert cores(processes) == os.sched_getaffinity(0)

"""Times `quietloop compare` and `quietloop sweep` as a user runs them, start-up and report included.

    python benchmarks/studies.py

It exits with 1 if a target is missed. The targets are for two idle cores.
"""

import subprocess
import sys
import tempfile
from typing import NamedTuple

_TIMER = """
import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process."""

    def __str__(self) -> str:
        return f"{self.seconds:6.1f} s {self.cpu_seconds:6.1f} s of CPU {self.megabytes:6.0f} MB"


def measure(*arguments: str) -> Cost:
    """Of one quietloop command. A small process starts it, since a child's peak memory begins at its parent's."""
    command = [sys.executable, "-m", "quietloop", *arguments]
    seconds, cpu_seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", _TIMER, *command]).split())
    return Cost(seconds, cpu_seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def study(*arguments: str) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        return measure(*arguments, "--out", out)


def sweep(seeds: int) -> Cost:
    grid = ("--vary", "network.delay=0ms..18ms:10", "--vary", "network.loss=0%..18%:10")
    return study("sweep", "adet", *grid, "--seeds", str(seeds), "--workers", "2")


def main() -> None:
    study("compare", "adet", "--seeds", "1")  # Compile.
    compare = min(study("compare", "adet") for _ in range(3))
    print(f"compare adet, best of three  {compare}", flush=True)
    print(f"sweep of  1,000 runs of 20 s {(small := sweep(10))}", flush=True)
    print(f"sweep of 10,000 runs of 20 s {(large := sweep(100))}")
    targets = {
        "compare in under 5 s": compare.seconds < 5,
        "10,000 runs in under a minute": large.seconds < 60,
        "ten times the runs in at most 10 % more memory": large.megabytes <= 1.1 * small.megabytes,
    }
    for target, is_met in targets.items():
        print(f"{'met' if is_met else 'MISSED'}: {target}")
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()

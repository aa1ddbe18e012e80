"""How long after each fault are the motors at zero?  python benchmarks/rig.py [REPEATS]

It flies `aero2` with the default limits, on real processes and the tests' double of Quanser's card.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from runners.hardware.lab import FAULTS, Lab

repeats, lab = int(sys.argv[1]) if sys.argv[1:] else 5, Lab(limits={})
print(f"{'Fault':<38}{'median, ms':>12}{'worst, ms':>12}")
try:
    for name, fault in FAULTS.items():
        times = []
        for _ in range(repeats):
            with tempfile.TemporaryDirectory() as folder:
                seconds, words, _card = lab.suffer(fault, Path(folder))
            if fault.words not in words:
                sys.exit(f"{name}: the flight ended otherwise, as it may on a busy machine:\n{words}")
            times.append(1e3 * seconds)
        print(f"{name:<38}{statistics.median(times):>12.0f}{max(times):>12.0f}", flush=True)
finally:
    lab.close()

"""How long after each fault are the motors at zero?  python benchmarks/rig.py [REPEATS]

It flies `aero2` with the default limits, on real processes and the tests' double of Quanser's card. A busy machine
can trip those limits before the fault comes. Such a flight is not counted.
"""

import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from runners.hardware.lab import FAULTS, PATIENT, Lab

print(f"{'Fault':<38}Milliseconds, for each flight")
with closing(Lab(limits={})) as lab:
    for name, fault in FAULTS.items():
        times, lab.limits = [], {} if fault.limit else PATIENT  # Where no limit is timed, none need be tight.
        for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5):
            with tempfile.TemporaryDirectory() as folder, suppress(AssertionError):
                seconds, words, _card = lab.suffer(fault, Path(folder))
                if fault.words in words.splitlines()[-1] and seconds >= 0:
                    times.append(f"{1e3 * seconds:.0f}")
        print(f"{name:<38}{' '.join(times) or '-'}", flush=True)

import re
import runpy
from pathlib import Path

import numpy as np

from support import summary

EXAMPLE = Path(__file__).parents[1] / "examples/crowded_bus.py"


def test_the_example_finds_fleets_that_fit_while_one_more_does_not(capsys):
    runpy.run_path(str(EXAMPLE))["main"]("500kbit/s", "duration=7s")
    out = capsys.readouterr().out
    every_tick, adet, periodic = map(int, re.findall(r"(\d+) +\d+%", out))
    # Each tick takes about 180 bytes with their headers, so every tick needs 0.29 Mbit/s for one helicopter.
    assert 1 == every_tick < adet < periodic

    limit = np.array(re.search(r"within (\S+) and (\S+) rad", out).groups(), float)
    for loops, fits in ((adet, True), (adet + 1, False)):
        run = summary({"duration": 7, "channel.rate": "500kbit/s", "plant.nudge": 0.01, "loops": loops})
        assert (run["status"] == "ok" and all((loop["rmse_settled"] <= limit).all() for loop in run["loops"])) == fits

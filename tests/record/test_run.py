import numpy as np
import pyarrow as pa

import quietloop
from quietloop.record.run import TABLES


def test_a_loop_read_alone_is_that_loop_of_the_whole_record():
    overrides = {"loops": 3, "duration": 2, "plant.nudge": 0.1, "network.delay": "7ms"}
    folder = quietloop.run("crowded-bus", overrides, clock="sim").folder
    alone, whole = quietloop.Run(folder, 1), quietloop.Run(folder, None)
    for one, other in (alone, whole.of_loop(1)), (alone.of_loop(2), whole.of_loop(2)):
        np.testing.assert_equal(one.signals, other.signals)
        np.testing.assert_equal(*([run.table(name) for name in TABLES] for run in (one, other)))
    assert (alone.units, alone.arrow("plant").num_rows) == (whole.units, 3 * len(alone.t))


def test_reading_one_loop_keeps_no_rows_of_the_others():
    folder = quietloop.run("adet", {"loops": 20, "duration": 2}, clock="sim").folder
    before = pa.total_allocated_bytes()
    run = quietloop.Run(folder, 7)
    assert len(run["pitch"]) == 400
    assert pa.total_allocated_bytes() - before < run.arrow("plant").nbytes / 10

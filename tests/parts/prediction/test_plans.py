import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from quietloop.parts.prediction.plans import PLAYING, PROBE, RUN_OUT, WAITING, Playlist, basis

TICKS = 20


def flat(value, start):
    return np.array([value, value, start], float)


def read(playlist, tick):
    values = np.full(1, np.nan)
    return playlist.read(tick, 0, values), values[0].round(9)


@given(st.integers(2, 30), st.integers(30, 500))
def test_the_knots_are_weights_that_keep_a_straight_line(knots, ticks):
    weights = basis(knots, ticks)
    assert (weights >= 0).all() and np.allclose(weights.sum(1), 1)
    assert np.allclose(weights @ np.linspace(0, 1, knots) ** 1.5, np.linspace(0, 1, ticks))


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, TICKS)), min_size=1, max_size=60))
def test_the_newest_plan_that_has_started_plays_until_its_horizon(plans):
    playlist, sampled, starts = Playlist(2, TICKS, 1), 0, []
    for number, (gap, wait) in enumerate(plans):
        sampled += gap
        playlist.add(sampled, flat(number, wait))
        starts.append(sampled + wait)
        for tick in (sampled, sampled + 7, sampled + 25):
            newest = max((i for i, start in enumerate(starts) if start <= tick), default=None)
            if newest is None:
                assert read(playlist, tick)[0] == WAITING
            elif tick >= starts[newest] + TICKS:
                assert read(playlist, tick)[0] == RUN_OUT
            else:
                assert read(playlist, tick) == (PLAYING, newest)


def test_probes_repeats_and_older_plans_are_not_played():
    playlist = Playlist(2, TICKS, 1)
    for sampled, plan in [(5, flat(1, 0)), (5, flat(2, 0)), (4, flat(3, 0)), (6, flat(4, PROBE))]:
        playlist.add(sampled, plan)
    assert read(playlist, 8) == (PLAYING, 1)


def test_only_a_plan_that_was_due_and_had_not_arrived_is_forgotten():
    playlist = Playlist(2, TICKS, 1)
    for sampled in (0, 4, 8):
        playlist.add(sampled, flat(sampled, 3))
    playlist.forget_lost(10, 0)
    assert [read(playlist, tick)[1] for tick in (10, 11)] == [0, 8]

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quietloop
from quietloop.roles.logs import MALFORMED, OTHER_RUN
from quietloop.roles.messages import ACK, ACKNOWLEDGEMENT, DOWNLINK, LANES, UPLINK, Message, with_size
from quietloop.runners.wire import Codec

RUN = 70_000
SCENARIO = quietloop.load("adet", {"duration": "inf"})
CODECS = [Codec(SCENARIO, lane, 20) for lane in range(len(LANES))]
COUNTER = st.integers(0, 300) | st.integers(0, 2**34)


@given(seq=COUNTER, tick=COUNTER, stale=st.integers(0, 200), data=st.data())
@pytest.mark.parametrize("lane", [UPLINK, DOWNLINK, UPLINK + ACK])
def test_the_size_that_sim_counts_is_the_size_on_the_wire(lane, seq, tick, stale, data):
    levels = st.lists(st.integers(-300, 300) | st.integers(-(2**31) + 1, 2**31 - 1), min_size=4, max_size=4)
    if lane == UPLINK:
        message = Message(lane, 0, 0, seq, tick, 0, 0, 15, 0, np.array(data.draw(levels), float))
    elif lane == DOWNLINK:
        message = Message(lane, 0, 1, seq, tick, min(stale, tick), 0, 0, 0, np.array([1.0, -0.1]))
    else:
        message = Message(lane, 0, ACKNOWLEDGEMENT, seq, 0, 0, 0, 0, 0, np.zeros(0))
    decoded = CODECS[lane].decode(RUN, 0, CODECS[lane].encode(RUN, message))
    assert decoded[:-1] == with_size(message, 20, lane == UPLINK)[:-1]
    assert np.array_equal(decoded.values, message.values)


ITEMS = st.integers(-3, 5) | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.none() | st.booleans() | st.text()
NEARLY = st.tuples(st.lists(st.integers(0, 2) | ITEMS, max_size=6), st.lists(ITEMS, max_size=5)).map(
    lambda drawn: msgpack.packb([1, RUN, *drawn[0], drawn[1]])
)


@pytest.mark.parametrize("lane", range(len(LANES)))
@given(payload=st.binary(max_size=40) | NEARLY)
def test_the_decoder_gives_a_sound_message_or_a_reason(lane, payload):
    message = CODECS[lane].decode(RUN, 0, payload)
    if isinstance(message, Message):
        assert len(message.values) in (0, CODECS[lane].width)
        assert np.isfinite(message.values).all()
        assert all(type(field) is int and -1 <= field < 2**62 for field in message[:-1])
    else:
        assert message in (MALFORMED, OTHER_RUN)


@given(st.integers(0, 30), st.integers(0, 255))
def test_a_damaged_message_never_raises(position, byte):
    payload = bytearray(msgpack.packb([1, RUN, 0, 12, 30, 1, 3, [0.5, -2.25]]))
    payload[position] = byte
    message = CODECS[DOWNLINK].decode(RUN, 0, bytes(payload))
    assert message in (MALFORMED, OTHER_RUN) if isinstance(message, int) else np.isfinite(message.values).all()


@pytest.mark.parametrize(
    "items",
    [
        [2, RUN, 0, 1, 1, 1, [0, 0, 0, 0]],
        [1, RUN, 0, 1, 1, 1, [0, 0, 0]],
        [1, RUN, 0, 1, 1, 1, [0, 0, 0, float("nan")]],
        [1, RUN, 0, 1, 1, 1, [0, 0, 0, 0.5]],
        [1, RUN, 3, 1, 1, 1, [0, 0, 0, 0]],
        [1, RUN, 0, 1, 1, 16, [0, 0, 0, 0]],
        [1, RUN, 0, 1, 1, 1, [0] * 2000],
    ],
)
def test_what_is_malformed(items):
    assert CODECS[UPLINK].decode(RUN, 0, msgpack.packb(items)) == MALFORMED


def test_a_microcontroller_may_send_integers_and_float32_for_reals():
    payload = msgpack.packb([1, RUN, 0, 1, 1, 0, 3, [2, 0.5]], use_single_float=True)
    assert list(CODECS[DOWNLINK].decode(RUN, 0, payload).values) == [2, 0.5]

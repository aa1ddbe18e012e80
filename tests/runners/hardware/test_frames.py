from hypothesis import given, settings
from hypothesis import strategies as st

from quietloop.runners.hardware.frames import COMMAND, REPORT

int32 = st.integers(-(2**31), 2**31 - 1)
reports = st.tuples(st.integers(0, 2**16 - 1), st.integers(0, 3), int32, int32)
noise = st.lists(st.sampled_from([b"\xa5", b"\xa5R", b"R", b"\0", b"boot\r\n"]), max_size=8).map(b"".join)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(noise, reports), max_size=8), st.integers(1, 40))
def test_every_frame_survives_noise_between_frames_and_any_splitting(items, chunk):
    data = b"".join(junk + REPORT.pack(*report) for junk, report in items)
    stream, found = bytearray(), []
    for start in range(0, len(data), chunk):
        stream += data[start : start + chunk]
        found += REPORT.take(stream)
        assert len(stream) < REPORT.size
    assert found == [report for _, report in items]


def test_a_flipped_bit_or_a_lost_byte_costs_that_frame_alone():
    frame, following = REPORT.pack(7, 1, -100, 2000), (8, 1, -101, 2001)
    flipped = [(int.from_bytes(frame) ^ 1 << bit).to_bytes(len(frame)) for bit in range(8 * len(frame))]
    shortened = [frame[:i] + frame[i + 1 :] for i in range(len(frame))]
    for damaged in flipped + shortened:
        assert REPORT.take(bytearray(damaged + REPORT.pack(*following))) == [following]


def test_a_line_that_echoes_does_not_turn_commands_into_reports():
    assert REPORT.take(bytearray(COMMAND.pack(1, 1, 10, 5000, -5000) * 4)) == []

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietloop.errors import InputError
from quietloop.parts.links._recording import read_recording

LOST = np.nan
PINGS = {
    "linux": """PING lab (192.0.2.7) 56(84) bytes of data.
64 bytes from 192.0.2.7: icmp_seq=2 ttl=57 time=12.0 ms
64 bytes from 192.0.2.7: icmp_seq=2 ttl=57 time=99.0 ms (DUP!)
From 192.0.2.1 icmp_seq=3 Destination Host Unreachable
64 bytes from 192.0.2.7: icmp_seq=4 ttl=57 time=0.500 ms

--- lab ping statistics ---
5 packets transmitted, 2 received, +1 duplicates, 60% packet loss, time 4000ms
rtt min/avg/max/mdev = 0.500/37.1/99.0/4.1 ms
""",
    "macos": """PING lab (192.0.2.7): 56 data bytes
Request timeout for icmp_seq 0
Request timeout for icmp_seq 1
64 bytes from 192.0.2.7: icmp_seq=1 ttl=57 time=12.000 ms
Request timeout for icmp_seq 2
64 bytes from 192.0.2.7: icmp_seq=3 ttl=57 time=0.500 ms
^C
--- lab ping statistics ---
5 packets transmitted, 2 packets received, 60.0% packet loss
""",
    "busybox": """PING lab (192.0.2.7): 56 data bytes
64 bytes from 192.0.2.7: seq=1 ttl=57 time=12.000 ms
64 bytes from 192.0.2.7: seq=3 ttl=57 time=0.500 ms
5 packets transmitted, 2 packets received, 60% packet loss
""",
    "windows": """C:\\>ping -t lab

Pinging lab [192.0.2.7] with 32 bytes of data:
Request timed out.
Reply from 192.0.2.7: bytes=32 time=12ms TTL=57
Reply from 192.0.2.1: Destination host unreachable.
Reply from 192.0.2.7: bytes=32 time<1ms TTL=57
General failure.

Ping statistics for 192.0.2.7:
    Packets: Sent = 5, Received = 3, Lost = 2 (40% loss),
Approximate round trip times in milli-seconds:
    Minimum = 0ms, Maximum = 12ms, Average = 6ms
Control-C
""",
    "german windows, cut short": """Ping wird ausgeführt für 2001:db8::7 mit 32 Bytes Daten:
Zeitüberschreitung der Anforderung.
Antwort von 2001:db8::7: Zeit=12ms
Zeitüberschreitung der Anforderung.
Antwort von 2001:db8::7: Zeit<1ms
Zeitüberschreitung der Anforderung.""",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "trace.txt"

    def read(text, **options):
        path.write_text(text, encoding="utf-8", newline="\r\n")
        return read_recording(path, **options)

    return read


@pytest.mark.parametrize("system", PINGS)
def test_a_ping_without_a_reply_is_a_loss(read, system):
    recording = read(PINGS[system])
    np.testing.assert_allclose(recording.delays * 2000, [LOST, 12, LOST, 0.5, LOST])
    assert (recording.starts.tolist(), recording.duration) == ([0, 1, 2, 3, 4], 5)


def test_a_title_above_windows_replies_is_no_loss(read):
    text = "Office, Monday\n" + PINGS["windows"].partition("data:\n")[2]
    np.testing.assert_array_equal(read(text).delays, read(PINGS["windows"]).delays)


def test_the_interval_of_ping_comes_from_its_stamps_or_its_summary(read):
    assert read(PINGS["linux"].replace("4000ms", "800ms")).duration == pytest.approx(1)
    stamped = "[100.050] from lab: icmp_seq=1 time=50 ms\n[100.210] from lab: icmp_seq=3 time=10 ms\n"
    np.testing.assert_allclose(read(stamped).starts, [0, 0.1, 0.2])


@given(first=st.integers(65500, 65535), answered=st.lists(st.booleans(), max_size=60))
def test_losses_are_found_across_the_wrap_of_sequence_numbers(read, first, answered):
    answered = [True, *answered, True]
    lines = [f"from lab: icmp_seq={(first + i) % 65536} time=2 ms" for i, got in enumerate(answered) if got]
    assert np.isfinite(read("\n".join(lines)).delays).tolist() == answered


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("sub_time(ms) pub_time(ms) delay(ms)\n1020 1000 20\n1051 1050 nan\n1140 1100 40\n", {}),
        ("Date;RTT [us]\n2025-03-01 23:59:59.95;20000\n2025-03-02 00:00:00;\n2025-03-02 00:00:00.05;4e4", {}),
        ("20\nlost\n40\n", {"unit": "ms", "interval": 0.05}),
        ("7,20\n7.05,\n7.1,40\n", {"column": 2, "unit": "ms", "time_column": 1, "time_unit": "s"}),
    ],
)
def test_round_trips_are_halved_and_one_way_delays_are_not(read, text, options):
    recording = read(text, holds="round-trip", **options)
    np.testing.assert_allclose(recording.starts, [0, 0.05, 0.1])
    np.testing.assert_allclose(recording.delays, [0.01, LOST, 0.02])
    np.testing.assert_allclose(read(text, holds="one-way", **options).delays, [0.02, LOST, 0.04])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t_s,delay_ms\n0,1\n1,2\n", 'set holds to "round-trip" or "one-way"'),
        ("t_s,delay\n0,1\n1,2\n", '"delay" has no unit; set unit'),
        ("t,delay_ms\n0,1\n1,2\n", '"t" has no unit; set time_unit'),
        ("t_s,up delay_ms,down delay_ms\n0,1,1\n1,2,2\n", "several columns look like a delay; set column"),
        ("0,1\n1,2\n", "no column looks like a delay; set column"),
        ("delay_ms\n1\n2\n", "set interval"),
        ("t_s,delay_ms\n0,1\n1,-1\n", "line 3: a delay of -1 is negative"),
        ("t_s,delay_ms\n1,1\n0,1\n", "line 3: .* goes back in time"),
        ("t_s,delay_ms\n0,1721200104086\n", "over an hour"),
        ("date,delay_ms\n01/02/2024,1\n02/02/2024,1\n", "line 2: .* set interval"),
        ("t_ms,delay_ms\n1721200104.086,1\n1721200104.141,1\n", "seconds since 1970; set time_unit"),
        ("Request timeout for icmp_seq 0\n", "no reply"),
        (PINGS["linux"] * 2, "several runs"),
    ],
)
def test_a_doubtful_trace_gets_a_message_that_says_what_to_specify(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)

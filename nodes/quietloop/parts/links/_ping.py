"""Reads the output of `ping` on Linux, BusyBox, macOS and Windows. A probe without a reply is NaN."""

import math
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quietloop.errors import InputError
from quietloop.tabular import MAX_LINES

# The word before a time differs by language ("time=", "Zeit="), so only the form is matched.
_TIME = re.compile(r"([=<]) ?(\d+(?:[.,]\d+)?) ?ms\b")
_SEQUENCE = re.compile(r"(?:icmp_[sr]eq[= ]|\bseq=)(\d{1,5})\b")
_STAMP = re.compile(r"\[(\d+\.\d+)\]")
_SENT = re.compile(r"(?<!\d)(\d{1,9}) packets transmitted(?:.*, time (\d+) ?ms)?")
_WINDOWS_REPLY = re.compile(r"(?:\d\.\d+\.\d+|:[\da-f%]+)\s?: .*[=<] ?\d+ ?ms(?: TTL=\d+)?\s*$")
_WRAP = 2**16  # sequence numbers have 16 bits
_DEFAULT_INTERVAL = 1.0


def is_ping(text: str) -> bool:
    lines = [line[:300] for line in text[:100_000].split("\n")]
    return any(_SEQUENCE.search(line) or _WINDOWS_REPLY.search(line) for line in lines)


def read_ping(text: str, path: Path) -> tuple[NDArray[np.float64], float]:
    """Each probe's round trip, and the interval between probes, in seconds."""
    if not _SEQUENCE.search(text):
        return np.array(_windows(text)), _DEFAULT_INTERVAL
    if len(re.findall(r"^PING", text, re.MULTILINE)) > 1:
        raise InputError(f"{path}: holds several runs of ping; keep one")
    replies, stamps = _numbered(text)
    first = 1 if "PING" in text and "icmp_" in text else 0 if "PING" in text else min(replies)
    first = min(first, *replies)  # Linux counts from 1, macOS and BusyBox from 0
    sent = _SENT.search(text)
    count = max(max(replies) + 1 - first, int(sent[1]) if sent and "PING" in text else 0)
    if count > MAX_LINES:
        raise InputError(f"{path}: holds more than {MAX_LINES:,} probes; cut it to the part that you need")
    interval = _DEFAULT_INTERVAL
    if len(stamps) > 1:
        interval = (stamps[max(stamps)] - stamps[min(stamps)]) / (max(stamps) - min(stamps))
    elif sent and sent[2] and int(sent[1]) > 1:
        interval = int(sent[2]) / 1000 / (int(sent[1]) - 1)
    return np.array([replies.get(first + probe, math.nan) for probe in range(count)]), interval


def _numbered(text: str) -> tuple[dict[int, float], dict[int, float]]:
    """Round trips by sequence number and, with `ping -D`, when each probe was sent."""
    replies: dict[int, float] = {}
    stamps: dict[int, float] = {}
    number = None
    for line in text.split("\n"):
        if not (found := _SEQUENCE.search(line)):
            continue
        wrapped = int(found[1])
        number = wrapped if number is None else wrapped + _WRAP * round((number - wrapped) / _WRAP)
        if math.isnan(replies.get(number, math.nan)):  # a duplicate changes nothing; a late reply counts
            replies[number] = _round_trip(line)
            if (stamp := _STAMP.match(line)) and not math.isnan(replies[number]):
                stamps[number] = float(stamp[1]) - replies[number]
    return replies, stamps


def _windows(text: str) -> list[float]:
    """Windows numbers nothing: each line between its heading and its statistics is one probe."""
    round_trips = []
    start = re.search(r":[ \t]*\n|Request timed out|[=<] ?\d+ ?ms\b", text)  # Above this, only titles.
    text = text[text.rfind("\n", 0, start.start() if start else 0) + 1 :]
    for block in re.split(r":[ \t]*\n", text):
        lines = [line[:300] for line in block.split("\n")[:-1] if line.strip()]
        last = block.rpartition("\n")[2]  # the start of the next heading, unless the file ends here
        lines += [last] if text.endswith(last) and last.strip() else []
        if any(map(_WINDOWS_REPLY.search, lines)):
            round_trips += [_round_trip(line) for line in lines if not re.match(r"\^C|\w+-C\s*$", line)]
    return round_trips


def _round_trip(line: str) -> float:
    if not (found := _TIME.search(line)):
        return math.nan
    seconds = float(found[2].replace(",", ".")) / 1000
    return seconds / 2 if found[1] == "<" else seconds  # "time<1ms" is anywhere from 0 to 1 ms

"""Compiles what the nodes need for the default scenario and for any bundled ones named, as the image's build does."""

import sys

from quietloop.record.tally import Tally
from quietloop.runners.node import warm_up
from quietloop.scenario.loading import DEFAULT, bundled, load

if __name__ == "__main__":
    for name in bundled().keys() & {DEFAULT, *sys.argv[1:]}:
        scenario = load(name)
        warm_up(scenario)
        Tally(scenario).warm_up()

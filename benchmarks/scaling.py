"""One simulated day for 100,000 users against 10,000, saves and checker included."""

import gc
from time import process_time

from benchmarks.crowds import START, TYPICAL, crowd
from benchmarks.figures import figure
from daybreak.core.instants import DAY
from daybreak.local.simulation import Scenario, simulate


def day(users):
    gc.collect()
    began = process_time()
    outcome = simulate(crowd(users, TYPICAL), Scenario(START, START + DAY), print)
    seconds = process_time() - began
    assert (len(outcome.cloud.receiver.arrivals), outcome.verdict.breaches) == (users, [])
    return seconds


def run(measured):
    before, large, after = day(10_000), day(100_000), day(10_000)
    figure("10,000 users, s (the mean of a run before and after)", (before + after) / 2)
    figure("100,000 users, s", large)
    figure("ratio", 2 * large / (before + after), most=12)

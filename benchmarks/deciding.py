"""Deciding who is due among 100,000 schedules over all zones, on eight ticks spaced through a day."""

from datetime import datetime
from time import process_time

from apscheduler.triggers.cron import CronTrigger
from cronsim import CronSim

from benchmarks.crowds import START, crowd
from benchmarks.figures import figure
from daybreak.core.instants import DAY, HOUR, QUARTER
from daybreak.core.timeline import Timeline
from daybreak.core.zones import packaged
from daybreak.engine import sweep
from daybreak.engine.claims import due_between
from daybreak.engine.settings import Settings
from daybreak.files.importing import Saver, Terms
from daybreak.local.backend import in_memory
from daybreak.local.world import World
from daybreak.store import schedules

USERS = 100_000
TICKS = range(START + 10 * DAY + HOUR, START + 11 * DAY, 3 * HOUR)  # With 07:00, Europe's crowded one.


def run(measured):
    zones = packaged()
    entries = list(crowd(USERS, zones.names()))
    engine = in_memory(World(START), Settings()).engine
    Saver(engine, Terms())(entries)
    users = [(entry.request.user_id, zones[entry.request.patch["zone"]]) for entry in entries]
    triggers = {zone: CronTrigger(hour=9, minute=0, timezone=zone) for zone in {zone for _, zone in users}}

    def daybreak(after, now):
        """The sweep's own steps, up to the claim."""
        jobs = [
            job.state for entry in engine.control.zones() for job in sweep.jobs_for(engine, entry, after, now)
        ]
        pages = (engine.database.query_due(job["zone"], job["low"], job["high"], USERS)[0] for job in jobs)
        timelines = (Timeline([schedules.decode(item)], zones) for page in pages for item in page)
        return [due.owed.version.user_id for line in timelines for due in due_between(line, after, now)]

    def cronsim(after, now):
        return [
            u
            for u, zone in users
            if next(CronSim("0 9 * * *", datetime.fromtimestamp(after, zone))).timestamp() <= now
        ]

    def apscheduler(after, now):
        return [
            user
            for user, zone in users
            if triggers[zone].get_next_fire_time(None, datetime.fromtimestamp(after + 1, zone)).timestamp()
            <= now
        ]

    seconds, answers = {}, []
    for decide in (daybreak, cronsim, apscheduler):
        began = process_time()
        answers.append([sorted(decide(now - QUARTER, now)) for now in TICKS])
        seconds[decide] = (process_time() - began) / len(TICKS)
        figure(f"{decide.__name__}, ms a tick", seconds[decide] * 1000)
    assert answers[0] == answers[1] == answers[2]
    figure("due on those ticks, the same by all three", sum(map(len, answers[0])))
    figure(
        "times faster than the faster",
        min(seconds[cronsim], seconds[apscheduler]) / seconds[daybreak],
        least=10,
    )

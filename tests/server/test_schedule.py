"""The schedule, on a clock that the test sets."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from app_client import crawl_of, scrape_of
from crawling import page
from fakeweb import reply
from ingesting import Jail, ingest, region, write

from gleanery.jobs import driver
from gleanery.jobs.ingest.submission import Ingest
from gleanery.jobs.submission import ServerConfig
from gleanery.model.errors import ConflictError
from gleanery.server import region_health, schedule_editing, submissions
from gleanery.server.schedule import ScheduleRunner
from gleanery.server.schedule_spec import NIGHTLY, ScheduleSpec, next_start
from gleanery.store import nights, runs, schedules
from gleanery.workspace.folder import Workspace

CHICAGO, HOUR = ZoneInfo("America/Chicago"), 3600


def at(text, zone=CHICAGO):
    return datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()


def local(moment):
    return f"{datetime.fromtimestamp(moment, CHICAGO):%m-%d %H:%M %Z}"


@pytest.fixture
def workspace():
    with Workspace(Path("output").resolve(), create=True) as opened:
        yield opened


def server(workspace, name=NIGHTLY, plan=None, now=0):
    with workspace.store.write() as db:
        schedules.save(db, name, plan or {}, now)
    project = None if plan else Path("project").resolve()
    return ScheduleRunner(
        ServerConfig(workspace.folder, "http://app.test", project, Path("archive.yaml") if plan else None)
    )


def tick(workspace, scheduler, now):
    """The regions and the deadline of each run that opens. It is stopped at once."""
    found = []
    for number in scheduler.open_due(now):
        with workspace.store.write() as db:
            found.append(
                ([night.region for night in nights.of_run(db, number)], local(runs.get(db, number).deadline))
            )
            runs.set_state(db, number, runs.State.STOPPED)
    return found


def seen(workspace, scheduler, now):
    """Each region's state and reasons on the Health page, after a round."""
    scheduler.open_due(now)
    with workspace.store.read() as db:
        rows = region_health.last_nights(db, scheduler.timetable, now)
    return {row["region"]: " ".join([row["state"], *row["reasons"]]) for row in rows}


@pytest.mark.parametrize(
    ("first", "hours", "expected"),
    [
        ("03-09", "", ["03-09 21:00 CST to 03-10 09:00 CDT", "03-10 21:00 CDT to 03-11 09:00 CDT"]),
        ("11-02", "", ["11-02 21:00 CDT to 11-03 09:00 CST", "11-03 21:00 CST to 11-04 09:00 CST"]),
        (
            "03-09",
            "start: 2:30",
            ["03-10 03:30 CDT to 03-10 09:00 CDT", "03-11 02:30 CDT to 03-11 09:00 CDT"],
        ),
        (
            "11-02",
            "start: 1:30 am\nstop: 6",
            ["11-03 01:30 CDT to 11-03 06:00 CST", "11-04 01:30 CST to 11-04 06:00 CST"],
        ),
        (
            "03-09",
            "start: 2:30\nstop: 3:00",
            ["03-10 03:30 CDT to 03-10 04:30 CDT", "03-11 02:30 CDT to 03-11 03:00 CDT"],
        ),
    ],
)
def test_one_run_a_night_across_both_clock_changes(web, workspace, first, hours, expected):
    Jail(web, 1, more=f"timezone: America/Chicago\n{hours}")
    scheduler, began = server(workspace), at(f"2030-{first} 12:00")
    moments = [began + step * HOUR / 2 for step in range(96)]
    assert [
        f"{local(now)} to {end}" for now in moments for _, end in tick(workspace, scheduler, now)
    ] == expected


def test_each_region_starts_in_its_own_zone_and_a_missed_start_is_made_up(web, workspace):
    for name, more in {
        "a": "America/Chicago",
        "b": "America/Chicago",
        "c": "America/Denver",
        "d": "UTC\nstart: never",
    }.items():
        Jail(web, 1, name=name, host=f"{name}.test", more=f"timezone: {more}")
    assert tick(workspace, server(workspace), at("2030-06-01 20:59")) == []
    assert tick(workspace, server(workspace), at("2030-06-01 21:00")) == [(["a", "b"], "06-02 09:00 CDT")]
    assert tick(workspace, server(workspace), at("2030-06-02 09:30")) == [(["c"], "06-02 10:00 CDT")]
    assert tick(workspace, server(workspace), at("2030-06-01 23:00")) == []  # the clock was set back
    assert tick(workspace, server(workspace), at("2030-06-03 10:00")) == []


def test_two_servers_open_one_run(web, workspace):
    Jail(web, 1)
    servers = [server(workspace), server(workspace)]
    with ThreadPoolExecutor(2) as pool:
        for day in range(1, 6):
            now = at(f"2030-06-0{day} 18:00")
            assert len([*itertools.chain(*pool.map(lambda one, now=now: one.open_due(now), servers))]) == 1
            with workspace.store.write() as db:
                runs.set_state(db, day, runs.State.PAUSED)
    with workspace.store.read() as db:
        assert len(runs.list_all(db)) == 5


def test_a_broken_region_is_reported_and_starts_once_it_is_mended(web, workspace):
    Jail(web, 1)
    region("extends: roster\nvars: {site: 'http://b.test/'}\nstart: dusk", "broken")
    region("extends: roster\nvars: {site: 'http://c.test/'}\nproxy: $ABSENT", "unset")
    scheduler = server(workspace)
    assert [codes for codes, _ in tick(workspace, scheduler, at("2030-06-01 18:00"))] == [["county"]]
    with workspace.store.read() as db:
        problems = schedules.list_all(db)[NIGHTLY].problems
    assert "line 3" in problems["broken"]
    assert "ABSENT" in problems["unset"]
    Jail(web, 1, name="broken", host="b.test")
    assert [codes for codes, _ in tick(workspace, scheduler, at("2030-06-01 19:00"))] == [["broken"]]


def test_the_morning_shows_why_a_region_did_not_start(web, workspace):
    Jail(web, 1, more="timezone: America/Chicago\nproxy: $ABSENT")
    scheduler = server(workspace)
    for now in ("01 21:00", "02 09:30"):
        assert "ABSENT" in seen(workspace, scheduler, at(f"2030-06-{now}"))["county"]
    Jail(web, 1, more="timezone: America/Chicago")
    assert seen(workspace, scheduler, at("2030-06-02 10:00")) == {"county": "new"}


def test_a_region_starts_once_a_file_that_it_names_is_there(web, workspace):
    record = "record: {full_name: {css: p, python: 'code/names.py:tidy'}}"
    region(f"pages:\n  start: {{url: 'http://a.test/', {record}}}")
    scheduler = server(workspace)
    assert tick(workspace, scheduler, at("2030-06-01 18:00")) == []
    write("code/names.py", "def tidy(text): return text")
    assert [codes for codes, _ in tick(workspace, scheduler, at("2030-06-01 18:01"))] == [["county"]]


def test_a_paused_night_shows_as_such_and_ends_with_its_window(web, workspace):
    Jail(web, 1, more="timezone: America/Chicago")
    scheduler = server(workspace)
    (number,) = scheduler.open_due(at("2030-06-01 21:00"))
    with workspace.store.write() as db:
        runs.set_state(db, number, runs.State.PAUSED, "the disk is full")
    assert seen(workspace, scheduler, at("2030-06-02 08:59")) == {"county": "paused the disk is full"}
    scheduler.open_due(at("2030-06-02 09:00"))
    with workspace.store.read() as db:
        assert runs.get(db, number).state is runs.State.INCOMPLETE


def test_a_night_that_a_stopped_run_left_open_does_not_hold_its_region(web, workspace):
    Jail(web, 1)
    tick(workspace, server(workspace), at("2030-06-01 18:00"))
    policy = ServerConfig(workspace.folder, "http://app.test", Path("project").resolve())
    assert submissions.submit(policy, submissions.Order(Ingest(job="ingest"))) == 2


def test_health_knows_a_long_day_a_missed_night_and_a_broken_project(web, workspace):
    Jail(web, 1, more="timezone: America/Chicago")
    ingest()
    with workspace.store.write() as db:
        nights.save(db, replace(nights.get(db, 1, "county"), started=at("2030-11-02 21:00")))
    scheduler = server(workspace)
    assert seen(workspace, scheduler, at("2030-11-03 20:30")) == {"county": "complete"}
    assert seen(workspace, scheduler, at("2030-11-04 09:00"))["county"].startswith("missed")
    write("regions/county.yml", "extends: roster")
    assert "Rename one" in seen(workspace, scheduler, at("2030-11-04 10:00"))["county"]


def test_a_plan_keeps_its_local_time_and_its_days():
    plan = ScheduleSpec(order=scrape_of("http://a.test/"), at="2:30 am", timezone="America/Chicago", days=7)
    created = at("2030-03-02 12:00")
    for now, last, following in (
        ("03-02 13:00", "None", "03-03 02:30 CST"),
        ("03-09 23:00", "2030-03-03", "03-10 03:30 CDT"),
        ("03-10 03:30", "2030-03-10", "03-17 02:30 CDT"),
    ):
        day, moment = plan.starts(created, at(f"2030-{now}"))
        assert (str(day), local(moment)) == (last, following)


def test_a_plan_with_new_times_starts_when_it_says(web, workspace):
    scheduler = ScheduleRunner(ServerConfig(workspace.folder, "http://app.test"))

    def save(time, now):
        plan = ScheduleSpec(order=scrape_of("http://a.test/"), at=time, timezone=" america/chicago")
        with workspace.store.write() as db:
            schedule_editing.create(db, "daily", plan, at(now))
            return local(next_start(db, schedules.list_all(db)["daily"], at(now)))

    assert save("21:00", "2030-06-01 12:00") == "06-01 21:00 CDT"
    assert save("14:00", "2030-06-01 15:00") == "06-02 14:00 CDT"
    assert [scheduler.open_due(at(f"2030-06-{now}")) for now in ("01 15:00", "02 14:00")] == [[], [1]]
    assert save("18:00", "2030-06-02 15:00") == "06-03 18:00 CDT"


def test_a_start_before_midnight_is_made_up_after_it_and_counts_for_its_own_day(web, workspace):
    scheduler = ScheduleRunner(ServerConfig(workspace.folder, "http://app.test"))
    plan = ScheduleSpec(order=scrape_of("http://a.test/"), at="23:50", timezone="America/Chicago")
    with workspace.store.write() as db:
        schedule_editing.create(db, "late", plan, at("2030-11-01 12:00"))
    started = []
    for now in ("01 23:49", "02 00:10", "02 23:49", "02 23:50", "03 00:10", "03 23:49", "03 23:50"):
        for number in scheduler.open_due(at(f"2030-11-{now}")):
            driver.halt(workspace, number, runs.State.STOPPED)
            started.append(now)
    assert started == ["02 00:10", "02 23:50", "03 23:50"]  # the clocks went back on the 3rd


def test_a_new_schedule_does_not_inherit_the_starts_of_one_that_had_its_name(web, workspace):
    config = ServerConfig(workspace.folder, "http://app.test")
    scrape, crawl = (ScheduleSpec(order=make("http://a.test/"), at="9:00") for make in (scrape_of, crawl_of))

    def first_run_of(plan, **options):
        with workspace.store.write() as db:
            schedule_editing.create(db, "daily", plan, at("2030-06-01 02:00"), **options)
            assert schedules.last_runs(db, "daily", 5) == []
        (number,) = ScheduleRunner(config).open_due(at("2030-06-01 05:00"))
        return driver.halt(workspace, number, runs.State.STOPPED).job

    assert first_run_of(scrape) == "scrape"
    with workspace.store.write() as db:
        schedule_editing.remove(db, "daily")
    assert first_run_of(scrape) == "scrape"
    for plan, options in ((crawl, {}), (scrape, {"replace": False})):
        with pytest.raises(ConflictError, match="exists already"):
            first_run_of(plan, **options)
    assert first_run_of(crawl, replace=True) == "crawl"


def test_a_start_by_hand_leaves_the_usual_one(web, workspace):
    config = ServerConfig(workspace.folder, "http://app.test")
    with workspace.store.write() as db:
        schedule_editing.create(
            db, "daily", ScheduleSpec(order=scrape_of("http://a.test/")), at("2030-06-01 02:00")
        )
    assert schedule_editing.start_now(config, "daily") == 1
    with pytest.raises(ConflictError, match="run 1 of daily is still going"):
        schedule_editing.start_now(config, "daily")
    assert ScheduleRunner(config).open_due(at("2030-06-01 17:00")) == []
    driver.halt(workspace, 1, runs.State.STOPPED)
    assert ScheduleRunner(config).open_due(at("2030-06-01 17:00")) == [2]


@pytest.mark.parametrize(
    "order",
    [
        scrape_of("http://a.test/"),
        crawl_of("http://a.test/"),
        {"job": "archive", "spec": "Home: http://a.test/"},
    ],
    ids=lambda order: order["job"],
)
def test_other_jobs_recur_with_conditional_requests(web, workspace, order):
    Path("archive.yaml").write_text("per_minute: 600000\n")
    whole = reply(page("ca", head="<h1>Riu</h1>"), headers=['ETag: "1"'])
    web["http://a.test/"] = lambda hit: reply("", 304) if hit.headers.get("if-none-match") == '"1"' else whole
    plan = ScheduleSpec(order=order, timezone="America/Chicago").model_dump()
    scheduler, reports = server(workspace, "daily", plan, at("2030-06-01 12:00")), []
    for now in ("01 20:59", "01 21:00", "01 23:00", "04 08:00", "04 09:00"):
        for number in scheduler.open_due(at(f"2030-06-{now}")):
            with workspace.store.read() as db:
                run = runs.get(db, number)
            reports.append(driver.resume(workspace, run))
    assert [report.ok for report in reports] == [True, True]
    assert ["if-none-match" in hit.headers for hit in web.hits if hit.path == "/"] == [False, True]
    if order["job"] == "scrape":
        assert [one.values for one in reports[1].results()] == [{"title": ["Riu"]}]
    elif order["job"] == "crawl":
        assert len(list(reports[1].documents())) == 1


def test_a_server_runs_the_night_that_is_open(web, app):
    hour = datetime.now(CHICAGO).hour
    Jail(web, 2, more=f"timezone: America/Chicago\nstart: {(hour - 2) % 24}\nstop: {(hour + 3) % 24}")
    app.start("--project", "project")
    web.wait_for(1)
    assert [(one["state"], one["seen"]) for one in app.wait(1)["nights"]] == [("complete", 2)]
    assert app("schedules")[0]["runs"] == [1]

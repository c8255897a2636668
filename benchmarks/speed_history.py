"""Rows that show what a long history or a large fleet costs."""

import sys
from collections.abc import Iterator
from datetime import timedelta

from speed_archives import USUAL, Site, fill
from speed_audio import usual_run, warm_up
from speed_lakes import fleet_site, site_with_history
from speed_running import COMMAND, Bench, Figure, Timed

LARGE_FLEET = 200
_YEAR_MACHINES = 2
_GROUP_BY = """
import sys, time, duckdb
connection = duckdb.connect(config={"autoinstall_known_extensions": False})
connection.execute("SET enable_progress_bar = false")
began = time.perf_counter()
groups = connection.execute('''
    SELECT count(*) AS n, avg(level_db), stddev_samp(level_db)
    FROM read_parquet(?, hive_partitioning = true)
    GROUP BY machine, state, mounting, sensor, domain, band''', [sys.argv[1]]).fetchall()
print(time.perf_counter() - began, sum(group[0] for group in groups))
"""


def year(bench: Bench) -> Iterator[Figure]:
    warm_up(bench)
    _, young = _one_more_night(bench, 30)
    site, old = _one_more_night(bench, 365)
    old_s, young_s = (run.work_s - run.phases["listing"] for run in (old, young))
    yield Figure(
        f"One more night after 365 days against 30, {_YEAR_MACHINES} × 24 a day",
        "at most 1.5×",
        f"{old_s / young_s:.2f}×",
        f"{old_s:.1f} s against {young_s:.1f} s, start-up and listing aside; listing "
        f"{old.phases['listing']:.2f} s against {young.phases['listing']:.2f} s",
    )
    plant = site.plant
    name, at = plant.machines[0].name, (plant.start + timedelta(1)).isoformat()
    from_audio_s = len(plant.schedule()) * plant.duration_s / usual_run(bench)[1].throughput
    for work, target, call in (
        ("A remount backfill of a machine-year", "20×", ("event", name, "remount", "--at", at)),
        ("`backfill` of that year from its spectra", "", ("backfill", "--machine", name)),
    ):
        run = bench.run(COMMAND, *call, "--fleet", site.fleet)
        yield Figure(
            f"{work}, against its audio",
            target,
            f"{from_audio_s / run.work_s:.1f}×",
            f"audio {from_audio_s:.0f} s at the first row's rate; {run.profile}",
        )


def rescoring(bench: Bench) -> Iterator[Figure]:
    warm_up(bench)
    _, small, _ = _rescore(bench, LARGE_FLEET // 10)
    site, large, relearnt = _rescore(bench, LARGE_FLEET)
    files = site.folder / "lake" / "band_energies" / "**" / "*.parquet"
    group_by_s, rows = map(float, bench.run(sys.executable, "-c", _GROUP_BY, files).out.split())
    yield Figure(
        f"Rescoring {site.size} against one GROUP BY",
        "at most 10×",
        f"{large.work_s / group_by_s:.0f}×",
        f"GROUP BY {group_by_s:.1f} s over {rows / 1e6:.0f} million rows; {large.profile}",
    )
    yield Figure(
        "The same when every model is learnt again",
        "at most 10×",
        f"{relearnt.work_s / group_by_s:.0f}×",
        f"after a changed `reference_days`; {relearnt.profile}",
    )
    memory_mb = max(run.memory.total_mb for run in (large, relearnt))
    yield Figure("Its memory, all processes", "under 4 GB", f"{memory_mb / 1e3:.1f} GB")
    yield Figure("Its time against a tenth's", "10×", f"{large.work_s / small.work_s:.1f}×")


def _one_more_night(bench: Bench, days: int) -> tuple[Site, Timed]:
    site = site_with_history(bench, f"{days}-days", _YEAR_MACHINES, days, 1)
    fill(bench, site, USUAL, range(days, days + 1))
    return site, bench.nightly(site.fleet, *site.through())


def _rescore(bench: Bench, machines: int) -> tuple[Site, Timed, Timed]:
    """After a setting that no model depends on, and then after one that all do."""
    site = fleet_site(bench, machines)

    def nightly_after(lines: str) -> Timed:
        site.fleet.write_text(site.fleet.read_text() + lines)
        return bench.nightly(site.fleet, *site.through(), watch=True)

    rescored = nightly_after("\n[baseline]\nrolling_days = 21\n")
    return site, rescored, nightly_after("reference_days = 15\n")

import pickle
import re
import shutil
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from command_line import run_command
from lake_rows import publish, rows_of

from acoustic_jobs.errors import RunError
from acoustic_jobs.execution.workers import Workers
from acoustic_jobs.lake.manifest import read_manifest
from acoustic_jobs.lake.storage.folder_store import FolderStore
from acoustic_jobs.lake.tables.scores import ALARM_EVIDENCE
from acoustic_jobs.lake.transaction import Transaction
from acoustic_jobs.lake.writer import reading, writing
from acoustic_jobs.pipeline.step7_report import pages
from acoustic_jobs.report import site
from acoustic_jobs.report.charts.cited import cited_third_octaves
from acoustic_jobs.report.charts.spectrum import Spectrum
from acoustic_jobs.report.destination import default_location, page_path
from acoustic_jobs.report.lake_data import history
from acoustic_jobs.report.lake_data.machine_files import MachineFiles
from acoustic_jobs.report.site import write_report


def with_settings(fleet, **settings):
    return fleet.model_copy(update=settings)


def states_of(folder):
    return {path: path.stat().st_ino for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def copy(plant, tmp_path):
    return Path(shutil.copytree(plant.report, tmp_path / "copy"))


def test_page_names_are_safe_and_distinct_on_any_system():
    names = ["..", ".", "index", "Index", "con", "a/b", "a b", "泵", "泵2", "x" * 300]
    paths = {page_path(name) for name in names}
    assert len(paths) == len(names)
    assert all(re.fullmatch(r"machines/[a-z0-9][a-z0-9-]{8,60}\.html", path) for path in paths)


def test_the_default_place(plant, tmp_path):
    def place(**settings):
        return default_location(with_settings(plant.fleet, **{"report": None} | settings))

    assert place(lake=str(tmp_path / "scratch")) == str(tmp_path / "report")
    assert place(lake=str(tmp_path / "report")) == str(tmp_path / "report" / "report")
    assert place(lake="s3://bucket/lake/") == "s3://bucket/lake/report"
    assert place(report="/srv/www") == "/srv/www"


def test_a_second_lake_in_the_folder_leaves_the_first_ones_report_alone(plant, tmp_path):
    def written(folder, lake):
        publish(folder / lake, {})
        fleet = with_settings(plant.fleet, lake=str(folder / lake), report=None)
        return Path(write_report(fleet)).parent.relative_to(folder).as_posix()

    assert written(tmp_path / "a", "lake") == "report"
    assert written(tmp_path / "a", "trial") == "trial/report"
    copied = shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert written(copied, "lake") == "report"
    (copied / "lake").rename(copied / "renamed")
    assert written(copied, "renamed") == "report"


def test_unchanged_files_are_not_written_again(plant, copy):
    before = states_of(copy)
    outcome = run_command("report", "--fleet", plant.folder / "fleet.toml", "--output", copy)
    assert (outcome.exit_code, outcome.out) == (0, f"{copy}/index.html\n")
    assert states_of(copy) == before


def test_only_its_own_pages_of_departed_machines_are_removed(plant, copy):
    kept = [copy / "machines" / "notes.html", copy / page_path("Fan"), copy / "assets" / "mine.js"]
    for path in kept:
        path.write_text("mine")
    kept.append(Path(shutil.copy(copy / page_path("fan"), copy / "machines" / "saved.html")))
    write_report(with_settings(plant.fleet, machines={"..": plant.fleet.machines[".."]}), copy)
    assert {*copy.glob("machines/*"), kept[2]} == {*kept, copy / page_path("..")}
    assert not [*copy.glob("clips/*")]
    assert all(path.read_text() == "mine" for path in kept[:3])


def test_somebody_elses_index_is_refused_before_anything_is_written(plant, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    outcome = run_command("report", "--fleet", plant.folder / "fleet.toml", "--output", tmp_path)
    assert outcome.exit_code == 2
    assert "index.html is not a report's file" in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_output_that_is_a_file_is_explained(plant):
    fleet_file = plant.folder / "fleet.toml"
    outcome = run_command("report", "--fleet", fleet_file, "--output", fleet_file)
    assert outcome.exit_code == 2
    assert "is a file, not a folder" in outcome.err


def test_an_empty_lake_gets_a_report_and_stays_a_lake(plant, lake_location):
    publish(lake_location, {})
    fleet = with_settings(plant.fleet, lake=lake_location)
    assert write_report(fleet, f"{lake_location}/report") == f"{lake_location}/report/index.html"
    store = reading(lake_location).store
    assert b"No machine has been scored yet" in store.read("report/index.html")
    assert b"No run has looked at it yet" in store.read(f"report/{page_path('fan')}")


def test_a_lake_in_a_bucket_gives_the_same_pages_ready_for_a_browser(plant, minio):
    lake, filesystem = f"{minio.new_bucket()}/lake", minio.filesystem()
    filesystem.put(str(plant.folder / "lake"), lake, recursive=True)
    fleet = with_settings(plant.fleet, lake=lake, report=None)
    assert write_report(fleet) == f"{lake}/report/index.html"
    path = page_path("Lüfter 3/B")
    assert filesystem.cat_file(f"{lake}/report/{path}") == (plant.report / path).read_bytes()
    assert filesystem.info(f"{lake}/report/{path}")["ContentType"].startswith("text/html")


class DistantWorkers(Workers):
    """Jobs and their results are copied, as between processes."""

    count, is_started, jobs = 2, True, 0

    def submit(self, job):
        self.jobs += 1
        return super().submit(lambda: deepcopy(pickle.loads(pickle.dumps(job))()))


def test_workers_draw_the_same_pages_and_only_those_that_changed(plant, tmp_path, monkeypatch):
    monkeypatch.setitem(site._PAGES_IN_A_PACK, False, 1)
    fleet, workers = with_settings(plant.fleet, report=str(tmp_path)), DistantWorkers()
    for _ in range(2):
        pages.write_report(fleet, workers)
        assert workers.jobs == len(fleet.machines)
    for path in map(page_path, fleet.machines):
        assert (tmp_path / path).read_bytes() == (plant.report / path).read_bytes()


def test_new_evidence_redraws_only_its_own_machines_page(plant, tmp_path, monkeypatch):
    monkeypatch.setattr(site, "_MANIFESTS_HELD", 3)
    lake = shutil.copytree(plant.folder / "lake", tmp_path / "lake")
    fleet = with_settings(plant.fleet, lake=str(lake), report=None)
    write_report(fleet)
    before = states_of(tmp_path / "report")
    assert len([path for path in before if path.parent.name == "machines"]) == len(fleet.machines)
    with writing(str(lake), "test") as handle:
        transaction = Transaction(handle, None)
        rows = transaction.read(ALARM_EVIDENCE).to_pylist()
        rows = [row | {"score": row["score"] + (row["machine"] == "-pump")} for row in rows]
        transaction.replace(ALARM_EVIDENCE, rows_of(ALARM_EVIDENCE, rows))
        transaction.publish()
    write_report(fleet)
    changed = states_of(tmp_path / "report").items() - before.items()
    assert [path for path, _ in changed] == [tmp_path / "report" / page_path("-pump")]


def test_a_machine_that_a_run_left_halfway_stops_no_other(plant, tmp_path, monkeypatch):
    monkeypatch.setattr("acoustic_jobs.query.consistent.WAITS_S", (0,))
    lake = Path(shutil.copytree(plant.folder / "lake", tmp_path / "lake"))
    january, february = sorted(lake.glob("observations/machine=index/*"))
    shutil.copy(january, february)
    with pytest.raises(RunError, match="lacks the charts of 1 of its machines"):
        write_report(with_settings(plant.fleet, lake=str(lake), report=None))
    assert "The charts are missing" in (tmp_path / "report" / page_path("index")).read_text("utf-8")
    assert "data-chart" in (tmp_path / "report" / page_path("Lüfter 3/B")).read_text("utf-8")


def test_earlier_months_are_read_only_for_an_open_alarm(plant, monkeypatch):
    monkeypatch.setattr(history, "USUAL_DAYS", 2)
    opened, open_file = [], FolderStore.open
    monkeypatch.setattr(FolderStore, "open", lambda s, p: opened.append(p) or open_file(s, p))
    store = reading(plant.fleet.lake).store
    files = MachineFiles(store, read_manifest(store, "index"))
    end = plant.last_recording
    assert history.read_history(files, plant.fleet.zone, end, []).observations.num_rows == 12
    assert opened == ["observations/machine=index/2026-02.parquet"]
    alarmed = history.read_history(files, plant.fleet.zone, end, [end - timedelta(days=1)])
    assert alarmed.observations.num_rows == 36


@pytest.mark.parametrize("step", [0.4, 1, 3, 7.5])
def test_thinning_keeps_a_line_at_its_height_and_place(step):
    levels_db = np.zeros(100, np.float32)
    levels_db[47] = 30
    peaks = Spectrum(1.0, levels_db, "dB").peaks(step, int(99 / step) + 1)
    assert peaks.max() == 30
    assert abs(peaks.argmax() * step - 47) <= max(step, 1) / 2


def test_the_trend_is_of_the_pitch_that_the_model_names():
    whistle = {"cited_measure": "model", "cited_hz": 4702}
    assert cited_third_octaves(whistle) == [("frequency", "third_5000hz")]
    assert cited_third_octaves({"cited_measure": "tones", "cited_hz": 24.7}) == []


def test_plots_follow_the_plants_clock_when_it_changes():
    change, berlin = datetime(2026, 3, 29, 1, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    times = [change - timedelta(seconds=1), change]
    assert [history.clock_second(t, berlin) - t.timestamp() for t in times] == [3600, 7200]

import errno
import random
import shutil
from concurrent.futures import Future
from datetime import timedelta

import numpy as np
import pytest
import soundfile
from fsspec.implementations.local import LocalFileSystem
from lake_rows import Killed, kill_at_change
from small_plant import FILES, LAST_DAY, Site, assert_same

from acoustic_jobs.execution.workers import Workers
from acoustic_jobs.lake.storage.errors import StoreError
from acoustic_jobs.lake.storage.folder_store import FolderStore
from acoustic_jobs.pipeline.step2_analyse import sensor_rows, spectra_files

VICTIM = "fan/2024-01-30/060000.wav"


class MortalWorkers(Workers):
    """A job that is killed takes only its worker with it."""

    count = 2

    def submit(self, job):
        try:
            return super().submit(job)
        except Killed as death:
            future = Future()
            future.set_exception(death)
            return future

    def is_worker_crash(self, error):
        return isinstance(error, Killed)


def on_reading(monkeypatch, name, errors):
    """Raises each of `errors` in turn when that file is fetched."""
    cat_file, errors = LocalFileSystem.cat_file, iter(errors)

    def failing(fs, path, *arguments, **options):
        if path.endswith(name) and (error := next(errors, None)):
            raise error
        return cat_file(fs, path, *arguments, **options)

    monkeypatch.setattr(LocalFileSystem, "cat_file", failing)


@pytest.fixture(scope="module")
def before_a_busy_night(finished_site, tmp_path_factory):
    """The next run appends a day, replaces a file, and moves rows to a new mounting.

    Gives a site to copy, and the tables that its run must give.
    """
    folder, no_lake = tmp_path_factory.mktemp("busy") / "site", shutil.ignore_patterns("lake")
    site = Site(shutil.copytree(finished_site.folder, folder, ignore=no_lake))
    site.nightly(LAST_DAY - timedelta(1))
    shutil.copy(site.recording("fan", "2024-01-29"), site.folder / "archive" / VICTIM)
    site.add_line("maintenance.csv", "fan,2024-02-02T09:00:00Z,remount,")
    site.nightly(lake="clean")
    clean = site.tables("clean")
    shutil.rmtree(folder / "clean")
    return folder, clean


def count_changes(site, monkeypatch):
    paths = []
    with monkeypatch.context() as patch:
        write = FolderStore.write
        patch.setattr(FolderStore, "write", lambda *given: paths.append(given[1]) or write(*given))
        site.nightly()
    return sum("/" in path for path in paths)


def test_a_run_killed_at_any_write_is_finished_by_the_next(
    before_a_busy_night, tmp_path, monkeypatch
):
    folder, clean = before_a_busy_night
    changes = count_changes(Site(shutil.copytree(folder, tmp_path / "dry")), monkeypatch)
    chance, stride = random.Random(0), changes // 4
    for count in (start + chance.randrange(stride) for start in range(0, 4 * stride, stride)):
        site = Site(shutil.copytree(folder, tmp_path / str(count)))
        with monkeypatch.context() as patch, pytest.raises(Killed):
            kill_at_change(patch, FolderStore, count)
            site.nightly()
        assert not site.nightly().troubles
        assert_same(site.tables(), clean)


def test_a_worker_that_dies_between_writes_costs_nothing(
    before_a_busy_night, tmp_path, monkeypatch
):
    folder, clean = before_a_busy_night
    site = Site(shutil.copytree(folder, tmp_path / "site"))
    write, seen = FolderStore.write, set()

    def die_once_after_each_table(store, path, *arguments):
        write(store, path, *arguments)
        table = path.partition("/")[0]
        if table in {"spectra", "spectra_index", "band_energies", "findings"} - seen:
            seen.add(table)
            raise Killed

    monkeypatch.setattr(FolderStore, "write", die_once_after_each_table)
    assert not site.nightly(workers=MortalWorkers()).troubles
    assert len(seen) == 4
    assert_same(site.tables(), clean)


def test_what_a_killed_run_analysed_is_not_read_again(new_site, finished_site, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at_change(patch, FolderStore, 8)
        new_site.nightly()
    summary = new_site.nightly()
    assert summary.files_read == FILES
    assert summary.audio_s <= 2 * (FILES - 6)
    assert_same(new_site.tables(), finished_site.tables())


def test_a_passing_failure_is_retried(new_site, finished_site, monkeypatch):
    on_reading(monkeypatch, VICTIM, [ConnectionResetError(), TimeoutError()])
    assert not new_site.nightly().troubles
    assert_same(new_site.tables(), finished_site.tables())


def test_an_unreadable_file_is_no_bad_file(new_site, finished_site, monkeypatch):
    monkeypatch.setattr(spectra_files, "PATIENCE_S", 0)
    on_reading(monkeypatch, VICTIM, [OSError(errno.EIO, "Input/output error")])
    (trouble,) = new_site.nightly().troubles
    assert VICTIM in trouble and "Input/output error" in trouble
    assert [row["status"] for row in new_site.rows("recordings")] == ["ok"] * (FILES - 1)
    assert new_site.nightly().files_read == 1
    assert_same(new_site.tables(), finished_site.tables())


def test_only_the_file_that_crashes_a_worker_alone_is_rejected(new_site, monkeypatch):
    on_reading(monkeypatch, VICTIM, iter(Killed, None))
    assert not new_site.nightly(workers=MortalWorkers()).troubles
    (rejected,) = new_site.rows("recordings", status="rejected")
    assert rejected["path"] == VICTIM and "crashed" in rejected["reason"]
    assert len(new_site.rows("recordings", status="ok")) == FILES - 1


def test_a_clip_that_cannot_be_analysed_takes_none_of_its_neighbours_with_it(
    new_site, unscored, monkeypatch
):
    victim = soundfile.read(new_site.folder / "archive" / VICTIM, dtype="int16")[0][:, 0]
    analyse = sensor_rows.analyse_sounds

    def failing(sounds, settings):
        if any(np.array_equal(sound.samples, victim) for sound in sounds):
            raise ZeroDivisionError("odd sound")
        return analyse(sounds, settings)

    monkeypatch.setattr(sensor_rows, "analyse_sounds", failing)
    assert not new_site.nightly().troubles
    (rejected,) = new_site.rows("recordings", status="rejected")
    assert rejected["path"] == VICTIM and "odd sound" in rejected["reason"]
    assert len(new_site.rows("recordings", status="ok")) == FILES - 1


def test_one_machines_trouble_stops_no_other_and_keeps_its_alarm(site, monkeypatch):
    write = FolderStore.write

    def full_disk(store, path, *arguments):
        if path.startswith("band_energies/machine=fan"):
            raise StoreError("The disk is full")
        write(store, path, *arguments)

    alarms = site.rows("alarms")
    site.add_line("maintenance.csv", "fan,2024-01-29,remount,\npump,2024-01-29,remount,")
    with monkeypatch.context() as patch:
        patch.setattr(FolderStore, "write", full_disk)
        summary = site.nightly()
    assert (summary.troubles, summary.machines_rescored) == (["fan: The disk is full"], 1)
    assert site.fleet_rows("alarms") == alarms
    assert site.fleet_rows("machine_status")[0]["status"] == "alarm"
    site.nightly()
    site.assert_as_if_fresh()


def test_files_deleted_or_damaged_by_hand_are_made_again(site, finished_site):
    lake = site.folder / "lake"
    next((lake / "spectra/machine=fan").iterdir()).unlink()
    next((lake / "band_energies/machine=fan").rglob("2024-02.parquet")).write_bytes(b"damaged")
    shutil.rmtree(lake / "baselines")
    shutil.rmtree(lake / "logs")
    shutil.rmtree(lake / "alarms")
    (lake / "manifests/machine=pump.json").unlink()
    summary = site.nightly()
    assert not summary.troubles and summary.audio_s <= 8
    assert_same(site.tables(), finished_site.tables())


def test_a_bucket_gives_the_same_tables_as_a_folder(new_site, finished_site, minio):
    archive, lake = minio.new_bucket(), minio.new_bucket()
    minio.filesystem().put(f"{new_site.folder}/archive/", archive, recursive=True)
    new_site.edit("fleet.toml", '"archive"', f'"{archive}"')
    assert new_site.nightly(lake=lake).files_read == FILES
    assert_same(
        *(
            each.tables(at, without=["signature"])
            for each, at in [(new_site, lake), (finished_site, "lake")]
        )
    )

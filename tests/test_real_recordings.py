"""Public recordings, with default settings, against what their makers say of them."""

import csv
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile
from command_line import run_command

import acoustic_jobs
from acoustic_jobs.fleet.load import load_fleet, parse_fleet
from acoustic_jobs.flows.without_prefect import run_without_prefect
from acoustic_jobs.lake.tables.scores import SEVERITIES
from acoustic_jobs.pipeline.inspection import inspect_recording
from acoustic_jobs.pipeline.request import Request


def test_the_ims_outer_race_is_named_by_file_545_and_nothing_else(shared_data, tmp_path):
    folder, lake = shared_data / "ims", str(tmp_path / "lake")
    text = (folder / "fleet.toml").read_text()
    plain = text.replace("[baseline]\nreference_days = 2", "")
    assert plain != text
    without_table = parse_fleet(plain, folder=folder).model_copy(update={"lake": lake})
    for fleet in (load_fleet(folder / "fleet.toml", lake=lake), without_table):
        run_without_prefect(fleet, Request("nightly"))
        with acoustic_jobs.connect(folder / "fleet.toml", lake=lake) as connection:
            [(fault, component, file, closed_at), *others] = connection.execute(
                """SELECT fault, component,
                    (SELECT count(*) FROM recordings WHERE started_at < opened_at) AS file,
                    closed_at
                FROM alarms ORDER BY file"""
            ).fetchall()
            status = connection.execute("SELECT status, fault, component FROM fleet_status")
            assert status.fetchall() == [("alarm", "outer_race", "b1")]
            graded = "SELECT severity FROM status_history WHERE severity NOTNULL ORDER BY since"
            steps = [SEVERITIES.index(each) for (each,) in connection.execute(graded).fetchall()]
        assert steps == sorted(steps) and steps[0] < SEVERITIES.index("severe") <= steps[-1]
        assert (fault, component, closed_at) == ("outer_race", "b1", None)
        assert 500 < file <= 545
        assert not others


def test_the_ims_outer_race_heard_from_afar_gets_no_wrong_name(shared_data, tmp_path):
    """By the sensor of bearing 3 alone, where two of its tones fit an inner race 4% too fast."""
    folder, lake = shared_data / "ims", str(tmp_path / "lake")
    lines = (folder / "fleet.toml").read_text().splitlines()
    text = "\n".join(line for line in lines if not line.startswith(("sensors.s1", "bearings.b1")))
    (tmp_path / "fleet.toml").write_text(text.replace('"archive"', f'"{folder / "archive"}"'))
    run_without_prefect(load_fleet(tmp_path / "fleet.toml", lake=lake), Request("nightly"))
    with acoustic_jobs.connect(tmp_path / "fleet.toml", lake=lake) as connection:
        [(fault,)] = connection.execute("SELECT fault FROM alarms").fetchall()
    assert fault in ("bearing", "outer_race")


def test_a_real_halls_changing_noise_is_no_fault_but_a_whistle_in_it_is(shared_data, tmp_path):
    """A healthy drone, 12 dB under a factory hall. Each machine has the clips in its own order."""
    paths = sorted((shared_data / "noisy_drones/drone/train").glob("*source*"))
    clips, rate_hz = np.array([soundfile.read(path)[0] for path in paths]), 16_000
    whistle = 0.5 * clips.std() * np.sin(2 * np.pi * 3200 * np.arange(clips.shape[1]) / rate_hz)
    text = 'archive = "."\nlayout = "{machine}/%Y%m%d_%H%M.wav"\nlake = "lake"\n'
    for number, name in enumerate([*(f"healthy-{n}" for n in range(8)), "whistling"]):
        text += f'[machines.{name}]\narea = "{name}"\n'
        (tmp_path / name).mkdir()
        for turn, clip in enumerate(np.random.default_rng(number).permutation(clips)):
            time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=6 * turn)
            sound = clip + whistle * (name == "whistling" and turn >= 120)
            soundfile.write(tmp_path / name / f"{time:%Y%m%d_%H%M}.wav", sound, rate_hz)
    (tmp_path / "fleet.toml").write_text(text)
    run_without_prefect(load_fleet(tmp_path / "fleet.toml"), Request.nightly(time.date()))
    with acoustic_jobs.connect(tmp_path / "fleet.toml") as connection:
        alarms = connection.execute("SELECT machine, fault, opened_at::DATE::TEXT FROM alarms")
        [(machine, fault, day)] = alarms.fetchall()
    assert (machine, fault) == ("whistling", "unexplained")
    assert "2026-01-31" <= day <= "2026-02-02"


def test_seeded_faults_are_named_from_one_recording_each(shared_data):
    folder, outcomes = shared_data / "seeded_faults", Counter()
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        options = ("--machine", row["machine"], "--rpm", row["rpm"], "--format", "json")
        call = ("inspect", folder / row["file"], "--fleet", folder / "fleet.toml", *options)
        diagnosis = run_command(*call).json["diagnosis"]
        outcomes[diagnosis if diagnosis in (None, "bearing") else diagnosis == row["fault"]] += 1
    assert outcomes[True] >= 40
    assert outcomes[False] == 0


def test_rigs_get_no_wrong_name_and_every_seeded_fault_is_found(shared_data):
    folder, outcomes = shared_data / "rigs", Counter()
    fleet = load_fleet(folder / "fleet.toml")
    for row in csv.DictReader((folder / "takes.csv").read_text().splitlines()):
        truth, machine = row["condition"], fleet.machines[row["rig"]]
        # Takes with no speed are many and alike.
        if truth == "changed" or not (machine.rpm or row["file"].endswith("5.flac")):
            continue
        found = inspect_recording(fleet, machine, str(folder / row["file"])).diagnosis
        assert found in ((None,) if truth == "healthy" else (None, "bearing", truth)), row["file"]
        kind = "natural" if row["rig"].startswith("ims") else "seeded"
        outcomes[kind] += found is not None
        outcomes["races named"] += kind == "seeded" and found in ("inner_race", "outer_race")
    assert outcomes["seeded"] == 30
    assert outcomes["races named"] >= 22
    assert outcomes["natural"] >= 6


def test_a_designation_names_the_hit_takes_as_their_geometry_does(shared_data):
    text = (shared_data / "rigs/fleet.toml").read_text()
    named = text.replace(
        "elements = 9, element_diameter = 7.94, pitch_diameter = 39.04", 'designation = "6205"'
    )
    assert named != text
    takes = sorted((shared_data / "rigs/hit_600").glob("*_00.flac"))
    names = [
        [inspect_recording(fleet, fleet.machines["hit_600"], str(take)).diagnosis for take in takes]
        for fleet in map(parse_fleet, (text, named))
    ]
    assert names[0] == names[1]
    assert "inner_race" in names[0]


def test_a_speed_that_was_given_is_not_doubled(shared_data):
    fleet = parse_fleet("[machines.m]\nrpm = [300, 4000]")
    for name, rpm in (("hit_600", 600), ("mfs_900", 900)):
        take = str(shared_data / "rigs" / name / "outer_race_00.flac")
        assert inspect_recording(fleet, fleet.machines["m"], take, rpm=rpm).rpm == pytest.approx(
            rpm, rel=0.03
        )


@pytest.mark.parametrize(("rpm", "levels_db"), [(2031, [86.8, 82.7]), (4210, [89.5, 88.0])])
def test_the_run_up_reads_as_ansys_reads_it(shared_data, tmp_path, rpm, levels_db):
    folder = shared_data / "runup"
    samples, rate_hz = soundfile.read(folder / "accel_with_rpm.wav")
    centre = np.argmax(samples[:, 1] * 4821.4287 >= rpm)
    half = int(25.5 * 60 / rpm * rate_hz)
    soundfile.write(tmp_path / "part.wav", samples[centre - half : centre + half], rate_hz, "FLOAT")
    call = ("inspect", tmp_path / "part.wav", "--fleet", folder / "fleet.toml", "--format", "json")
    bands = run_command(*call).json["bands"]
    level_db = {band["band"]: band["level_db"] for band in bands if band["domain"] == "order"}
    assert [level_db["2x"], level_db["4x"]] == pytest.approx(levels_db, abs=1.5)

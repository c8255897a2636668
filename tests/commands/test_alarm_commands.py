"""inspect, verdict and calibrate, on one fan whose bearing was damaged from the start."""

import shutil

import pytest
from command_line import run_command

from acoustic_jobs.execution.dask_workers import DaskWorkers
from acoustic_jobs.fleet.load import load_fleet
from acoustic_jobs.flows.without_prefect import run_without_prefect
from acoustic_jobs.pipeline.request import Request
from acoustic_jobs.pipeline.step1_plan import stock
from acoustic_jobs.scoring import batches
from acoustic_jobs.simulation.design import Design
from acoustic_jobs.simulation.history import FaultCourse, Machine
from acoustic_jobs.simulation.plant import Plant
from acoustic_jobs.simulation.plant_files import write_plant


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    fan = Machine("fan", Design(), faults=(FaultCourse("outer_race", step_db=15),))
    plant = Plant((fan,), days=5, duration_s=4)
    file = write_plant(plant, tmp_path_factory.mktemp("plant"))
    run_without_prefect(load_fleet(file), Request("nightly", through=plant.time_of(4).date()))
    return file


def test_inspect_names_and_draws(fleet, tmp_path):
    recording = min(fleet.parent.rglob("*.wav"))
    found = run_command("inspect", recording, "--fleet", fleet, "--format", "json").json
    assert found["diagnosis"] == "outer_race"
    assert found["rpm"] == pytest.approx(Design().rpm, rel=0.02)
    assert {"domain", "band", "level_db", "floor_db", "density_db", "unit"} <= {*found["bands"][0]}
    outcome = run_command("inspect", recording, "--fleet", fleet, "--plot", tmp_path / "a.png")
    assert "Diagnosis: outer_race of main" in outcome.out
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("inspect", "absent.wav"), "absent.wav: there is no such file"),
        (("inspect", __file__), "test_alarm_commands.py: "),
        (("inspect", __file__, "--machine", "fen"), "Did you mean fan?"),
        (("inspect", __file__, "--rpm", "-3"), "--rpm must be"),
        (("verdict", "0123456789", "false"), "There is no alarm 0123456789"),
        (("calibrate", "--set"), "--set needs a --budget"),
        (("calibrate", "--budget", "0"), "--budget must be"),
    ],
)
def test_a_bad_call_exits_2_with_its_cause(fleet, call, message):
    outcome = run_command(*call, "--fleet", fleet)
    assert outcome.exit_code == 2
    assert message in outcome.err


def test_verdicts_close_alarms_and_calibrate_sets_a_threshold_only_when_asked(fleet):
    def ask(*call):
        return run_command(*call, "--fleet", fleet, "--format", "json")

    [alarm] = ask("sql", "SELECT * FROM alarms").json
    assert run_command("verdict", alarm["alarm_id"], "false", "--fleet", fleet).exit_code == 0
    assert ask("sql", "SELECT alarm_id, closed_by FROM alarms").json == [
        {"alarm_id": alarm["alarm_id"], "closed_by": "false"}
    ]
    assert ask("status").json[0]["status"] != "alarm"

    refused = ask("calibrate", "--budget", "0.01", "--set")
    assert (refused.exit_code, "Too little history" in refused.err) == (1, True)
    # Three scored days are 0.1 machine-months, which can show only a very lax budget.
    shown = ask("calibrate", "--budget", "40").json
    assert (shown["advised_threshold"], shown["threshold"]) == (2.5, 3)
    assert shown["replays"][1]["per_machine_month"] == pytest.approx(365.25 / 12 / 3)
    ask("calibrate", "--budget", "40", "--set")
    assert ask("calibrate").json["threshold"] == 2.5

    run_command("verdict", alarm["alarm_id"], "confirmed", "--fleet", fleet)
    assert ask("calibrate", "--reset").json["replays"][1]["caught"][0]["fault"] == "outer_race"
    assert ask("calibrate").json["threshold"] == 3


def test_a_large_fleet_is_judged_on_workers(fleet, tmp_path, monkeypatch):
    copy = shutil.copytree(fleet.parent, tmp_path / "plant") / fleet.name
    copy.write_text(f"workers = 1\n{copy.read_text()}\n[machines.spare]\n")
    call = "calibrate", "--reset", "--fleet", copy, "--format", "json"
    here, jobs, submit = run_command(*call).json, [], DaskWorkers.submit
    monkeypatch.setattr(stock, "MOST_MACHINES_WITHOUT_WORKERS", 1)
    monkeypatch.setattr(batches, "MOST_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(DaskWorkers, "submit", lambda *given: jobs.append(1) or submit(*given))
    assert run_command(*call).json["replays"] == here["replays"]
    # Each machine is summarised and answered for, in the replay and again in judging.
    assert len(jobs) == 2 * 2 * 2

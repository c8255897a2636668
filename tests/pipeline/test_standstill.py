"""A neighbour on 2× of a machine that has no tachometer, and stands still at the weekend."""

import acoustic_jobs
from acoustic_jobs.fleet.load import load_fleet
from acoustic_jobs.flows.without_prefect import run_without_prefect
from acoustic_jobs.pipeline.request import Request
from acoustic_jobs.simulation.design import Design
from acoustic_jobs.simulation.history import Machine
from acoustic_jobs.simulation.nuisances import Neighbour, Stops
from acoustic_jobs.simulation.plant import Plant
from acoustic_jobs.simulation.plant_files import write_plant

SATURDAY = 5


def test_a_tone_that_went_on_through_the_stop_is_not_the_machines(tmp_path):
    nuisances = Stops(share=0), Neighbour(start_day=SATURDAY, frequency_hz=50, harmonics=1)
    design = Design(rpm=1500, tach_pulses_per_rev=None)
    fan = Machine("fan", design, nuisances=nuisances, load_states=False)
    path = write_plant(Plant((fan,), days=10, recordings_per_day=6, duration_s=4), tmp_path)
    path.write_text("model = false\n" + path.read_text())
    run_without_prefect(load_fleet(path), Request("nightly"))
    with acoustic_jobs.connect(path) as connection:
        reasons = "SELECT DISTINCT reason FROM alarm_evidence WHERE fault = 'misalignment'"
        assert connection.sql(reasons).fetchall() == [("heard_at_standstill",)]
        assert connection.sql("FROM alarms").fetchall() == []

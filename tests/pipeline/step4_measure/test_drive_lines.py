"""A motor's, a belt's and a gear wheel's bands, from sounds of known make."""

import numpy as np
import pytest
from known_sounds import Sound, tone_db

MACHINE = "[machines.fan]\ntach = { channel = 2 }\nsensors.mic.full_scale = 20.0\n"
# As spectra that were stored before the part was declared.
COARSE = "\nanalysis.segment_revs = 64"
TWO_POLES = MACHINE + "rpm = 2970\nmotor = { poles = 2, line_hz = 50, rotor_bars = 28 }"
DRIVEN = MACHINE + "rpm = [900, 1500]\nmotor = { poles = 4, line_hz = 50 }"
BELT = MACHINE + "belts.drive = { driver_diameter = 140, driven_diameter = 200, length = 1300 }"
PAIR = MACHINE + "gears.box = { driver_teeth = 19, driven_teeth = 47 }"
STAGE = "gears.box = { sun_teeth = 21, planet_teeth = 39, ring_teeth = 99, planets = 3 }"


def sound(rpm=1500, **options):
    return Sound(12_000, **{"duration_s": 8} | options, shaft_hz=rpm / 60)


def levels(bands, *names):
    return [None if (row := bands["order", n])["collides"] else row["level_db"] for n in names]


def tones_db(*amplitudes, within=0.5):
    return pytest.approx([tone_db(each) for each in amplitudes], abs=within)


def margin_db(band):
    return band["level_db"] - band["floor_db"]


@pytest.mark.parametrize("spectra", ["", COARSE])
@pytest.mark.parametrize(("shaft", "field"), [(0.01, 0.015), (0.015, 0.01)])
def test_twice_the_line_is_parted_from_2x_one_hertz_below(tmp_path, spectra, shaft, field):
    heard = sound(2970).tone(2, shaft).hum(2 * 50.04, field)
    _, bands = heard.inspect(tmp_path, TWO_POLES + spectra)
    assert levels(bands, "2x", "motor.2lf") == tones_db(shaft, field, within=1)
    assert abs(bands["order", "2x"]["miss_bins"]) < 0.15


def test_a_loud_2x_is_no_line_of_the_motor_even_in_coarse_spectra(tmp_path):
    _, bands = sound(2970).tone(2, 0.2).inspect(tmp_path, TWO_POLES + COARSE)
    assert levels(bands, "motor.2lf", "motor.2x-1pp") == [None, None]
    assert levels(bands, "2x") == tones_db(0.2)


def test_sidebands_of_pole_pass_and_of_the_rotor_bars_are_read(tmp_path):
    # The slip is 0.5 Hz, so the poles pass at 1 Hz.
    lines = {"1x-1pp": 48.5, "1x+1pp": 50.5, "2lf+1pp": 101, "bars_1x+2lf": 28 * 49.5 + 100}
    heard = sound(2970).tone(1, 0.03).hum(100, 0.02).hum(99, 0.01)
    for hz in lines.values():
        heard.hum(hz, 0.01)
    _, bands = heard.inspect(tmp_path, TWO_POLES)
    assert levels(bands, *(f"motor.{name}" for name in lines)) == tones_db(*[0.01] * 4)
    # 99 Hz is the twin of 101 Hz, and no sign of misalignment.
    assert levels(bands, "2x") == [None]


def test_hum_is_parted_from_1x(tmp_path):
    _, bands = sound(2970).tone(1, 0.01).hum(50, 0.02).hum(150, 0.01).inspect(tmp_path, TWO_POLES)
    assert levels(bands, "1x", "mains_1x", "mains_3x") == tones_db(0.01, 0.02, 0.01, within=1)


def test_a_multiple_of_hum_is_no_bearings_tone(tmp_path):
    heard = sound(2970).hum(50, 0.02).hum(150, 0.01).hum(400, 0.005)
    _, bands = heard.inspect(tmp_path, TWO_POLES + "\nbearings.main.bpfo = 4.04")
    assert margin_db(bands["order", "main.bpfo_2x"]) > 20
    assert bands["order", "main.bpfo_2x"]["collides"]


def test_on_a_drive_the_line_frequency_follows_the_shaft(tmp_path):
    heard = sound(1100, sweep=0.02).tone(4, 0.05).tone(4 / (1 - 0.025), 0.01)
    _, bands = heard.inspect(tmp_path, DRIVEN)
    assert levels(bands, "4x", "motor.2lf") == tones_db(0.05, 0.01)


def test_a_taller_upper_sideband_is_not_taken_for_twice_the_line(tmp_path):
    heard = sound(1100).tone(4.08, 0.01).tone(4.16, 0.015)
    _, bands = heard.inspect(tmp_path, DRIVEN)
    assert levels(bands, "motor.2lf", "motor.2lf+1pp") == tones_db(0.01, 0.015)


def test_a_damaged_race_near_twice_the_line_is_not_taken_for_it(tmp_path):
    heard = sound(1100).impacts(4.093).tone(4.093, 0.01)
    found, bands = heard.inspect(tmp_path, DRIVEN + "\nbearings.main.designation = 6210")
    assert margin_db(bands["order", "motor.2lf"]) < 6
    assert [each["fault"] for each in found.evidence] == ["outer_race"]


@pytest.mark.parametrize("bearing", ["", "\nbearings.main.designation = 6211"])
def test_noise_that_beats_at_twice_the_line_is_no_bearing(tmp_path, bearing):
    motor = MACHINE + "rpm = 1475\nmotor = { poles = 4, line_hz = 50 }" + bearing
    found, _ = sound(1475).impacts(100 / (1475 / 60), slip=0).inspect(tmp_path, motor)
    assert found.evidence == []


def test_a_bearings_sideband_on_a_line_of_the_motor_stays_the_bearings(tmp_path):
    motor = MACHINE + "rpm = 1480\nmotor = { poles = 4, line_hz = 50 }"
    # BPFO is 3 plus the pole pass.
    heard = sound(1480).tone(3.054, 0.01).tone(2 * 3.054, 0.01)
    _, bands = heard.inspect(tmp_path, motor + "\nbearings.main.designation = 6203")
    assert levels(bands, "motor.3x+1pp") == [None]
    assert levels(bands, "main.bpfo_1x") == tones_db(0.01)


@pytest.mark.parametrize(
    ("orders", "sideband", "owner", "other"),
    [
        ("bpfo = 3.6, bsf = 1.78", 0, "bpfo_1x", "bsf_2x"),
        ("bpfo = 3.56, bsf = 1.8", 0.0002, "bsf_2x", "bpfo_1x"),
    ],
)
def test_the_cages_sidebands_tell_a_ball_from_the_outer_race(
    tmp_path, orders, sideband, owner, other
):
    # The other part would fit these lines with no slip at all.
    heard = sound()
    for k in (1, 2, 3):
        heard.tone(3.56 * k, 0.01).tone(3.56 * k - 0.39, sideband).tone(3.56 * k + 0.39, sideband)
    _, bands = heard.inspect(tmp_path, f"{MACHINE}bearings.main = {{ {orders}, ftf = 0.394 }}")
    assert levels(bands, f"main.{owner}") == tones_db(0.01)
    assert bands["order", f"main.{other}"]["collides"]


def test_a_belts_line_is_parted_from_its_driven_shafts(tmp_path):
    passing = np.pi * 140 / 1300 * 0.995
    heard = sound()
    for k in (1, 2, 3, 4):
        heard.tone(k * passing, 0.015).tone(k * 0.7, 0.01 / k)
    _, bands = heard.inspect(tmp_path, BELT + COARSE)
    assert levels(bands, "drive.belt_2x", "drive.1x") == tones_db(0.015, 0.01, within=1)


def meshing(mesh, strikes=None, *, wear=1, **options):
    """A cracked tooth weakens the mesh for as long as it bears."""
    heard = sound(**options)
    turns, gain = heard.revolutions, wear
    if strikes:
        teeth_away = ((turns * strikes) % 1 - 0.5) * mesh / strikes
        gain = 1 - 0.5 * np.exp(-((teeth_away / 0.5) ** 2))
    heard.samples += gain * sum(0.02 / k * np.sin(2 * np.pi * k * mesh * turns) for k in (1, 2, 3))
    return heard.tone(1, 0.05).tone(14, 0.02)


def knocking_wheels(bands):
    teeth = {band: row for (_, band), row in bands.items() if band.endswith("_tooth")}
    assert len(teeth) >= 2
    return [band for band, row in teeth.items() if row["level_db"] > 2 and not row["collides"]]


@pytest.mark.parametrize(
    ("fleet", "mesh", "wheel", "strikes"),
    [
        (PAIR, 19, "driver", 1),
        (PAIR, 19, "driven", 19 / 47),
        # The carrier turns 21 / 120 times, and the mesh is 99 times that.
        (MACHINE + STAGE, 17.325, "sun", 3 * 0.825),
        (MACHINE + STAGE, 17.325, "planet", 2 * 17.325 / 39),
        (MACHINE + STAGE, 17.325, "ring", 3 * 0.175),
    ],
)
def test_averaging_shows_on_which_wheel_a_tooth_is_cracked(tmp_path, fleet, mesh, wheel, strikes):
    _, bands = meshing(mesh, strikes, sweep=0.05).inspect(tmp_path, fleet)
    assert knocking_wheels(bands) == [f"box.{wheel}_tooth"]


def test_even_wear_and_a_rub_once_a_turn_are_no_cracked_tooth(tmp_path):
    heard = meshing(19, wear=5)
    heard.samples += heard.rng.normal(0, 0.05, len(heard.samples)) * (heard.revolutions % 1 < 0.2)
    _, bands = heard.inspect(tmp_path, PAIR)
    assert knocking_wheels(bands) == []
    assert bands["envelope", "box.driver_strikes"]["collides"]


def test_strikes_that_ring_above_the_averaged_band_show_in_the_envelope(tmp_path):
    bearing = "\nbearings.main = { elements = 8, element_diameter = 12, pitch_diameter = 40 }"
    # Its seventh harmonic is 1% from BPFO.
    _, bands = sound().impacts(19 / 47, force=0.004, slip=0).inspect(tmp_path, PAIR + bearing)
    driven, driver = (bands["envelope", f"box.{wheel}_strikes"] for wheel in ("driven", "driver"))
    assert (margin_db(driven) > 5, margin_db(driver) > 2, driven["collides"]) == (
        True,
        False,
        False,
    )
    assert bands["envelope", "main.bpfo_1x"]["collides"]


def test_a_broken_tooth_that_knocks_is_named_without_history(tmp_path):
    found, _ = meshing(19).impacts(19 / 47, force=0.05, slip=0).inspect(tmp_path, PAIR)
    assert [(each["fault"], each["band"]) for each in found.evidence] == [
        ("gear", "box.driven_tooth")
    ]


def test_a_turning_outer_ring_gives_its_defect_the_sidebands(tmp_path):
    geometry = "elements = 8, element_diameter = 12, pitch_diameter = 40"
    idler = MACHINE + f'bearings.main = {{ {geometry}, turning_ring = "outer" }}'
    # The cage slips by 1.8%, which raises BPFO by 3.3%.
    found, bands = sound().impacts(8 * (1 - 0.65 * 0.982), modulation=1).inspect(tmp_path, idler)
    assert [each["fault"] for each in found.evidence] == ["outer_race"]
    assert margin_db(bands["envelope", "main.bpfo_1x+1x"]) > 10
    assert bands["order", "main.ftf_1x"]["centre_hz"] == pytest.approx(25 * 0.65, rel=0.04)

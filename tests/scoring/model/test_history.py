import io
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_histories import FIRST_DAY, History, hear, share_high

from acoustic_jobs.dsp.spectra.features import BAND_CENTRES_HZ, shift_levels
from acoustic_jobs.lake.tables.models import MODELS
from acoustic_jobs.simulation.chance import generator
from acoustic_jobs.simulation.design import draw_design
from acoustic_jobs.simulation.physics.sound import bandless_centre_hz
from acoustic_jobs.simulation.scene import Fault, Scene

DESIGN = draw_design(21, tach=False)
RPM = DESIGN.rpm
OCTAVES = np.log2(BAND_CENTRES_HZ / 1000).astype(np.float32)


@cache
def sounds(count=12, take=0, **changes):
    scene, rng = replace(Scene(rpm=RPM), **changes), generator("history", take, repr(changes))
    return np.array([hear(DESIGN, scene, rng) for _ in range(count)])


def faulty(kind, severity_db, **changes):
    return sounds(faults=(Fault(kind, severity_db),), **changes)


def reference(days=14, **columns):
    history = History()
    for day in range(days):
        history.add(day, sounds(take=day + 1), rpm=RPM, **columns)
    return history


def afterwards(features, rpm=RPM, **columns):
    return reference().add(14, features, rpm=rpm, **columns).scores(from_day=14)


@pytest.mark.parametrize(("kind", "severity_db"), [("whistle", 6), ("rub", 6), ("leak", 6)])
def test_a_modest_fault_is_over_the_threshold_and_placed(kind, severity_db):
    scores = afterwards(faulty(kind, severity_db))
    assert share_high(scores) > 0.9
    assert pc.min(scores["normal_rank"]).as_py() == 1
    assert all(changes[0] > 0 for changes in scores["driver_db"].to_pylist())
    if kind != "rub":
        found_hz = np.median([places[0] for places in scores["driver_hz"].to_pylist()])
        tolerance = 0.01 if kind == "whistle" else 0.3
        assert found_hz == pytest.approx(bandless_centre_hz(DESIGN, kind), rel=tolerance)


@pytest.mark.parametrize(
    "changes",
    [
        {"rpm": 1.015 * RPM},
        {"load": 0.3},
        {"hall_db": 6},
        {"hall_db": 10},
        {"hammer_db": 5},
        {"machine_db": 4},
        {"machine_db": -4},
        {"tilt_db": 1},
    ],
    ids=str,
)
def test_a_harmless_change_is_mostly_under_the_threshold(changes):
    assert share_high(afterwards(sounds(**changes), changes.get("rpm", RPM))) < 0.5


def test_normal_ranks_are_even():
    ranks = np.asarray(afterwards(sounds(100))["normal_rank"])
    assert 0.3 < ranks.mean() < 0.6
    # A tenth, within three standard errors of 100 ranks among 168 scores.
    assert (ranks > 0.9).mean() < 0.22


def test_scores_begin_after_three_days_and_five_recordings():
    assert reference(4).scores()["score"].is_valid().to_pylist() == [False] * 36 + [True] * 12
    long_files = History()
    for day in range(6):
        long_files.add(day, sounds(take=day + 1), path=f"{day}.wav")
    assert long_files.scores()["score"].is_valid().to_pylist() == [False] * 60 + [True] * 12


def test_one_recording_a_week_is_enough():
    history = History()
    for week, features in enumerate([*sounds()[:8], *faulty("rub", 8)[:3]]):
        history.add(7 * week, [features], rpm=RPM)
    scores = history.scores()
    high = pc.greater(scores["score"], scores["threshold"]).to_pylist()
    assert high == [None] * 5 + [False] * 3 + [True] * 3


def test_a_sound_five_times_louder_is_14_db_up_and_never_ages_into_normal():
    history = reference()
    for week in range(2, 40):
        history.add(7 * week, shift_levels(sounds()[:2], 14 + 0 * OCTAVES), rpm=RPM)
    scores = history.scores(from_day=14)
    assert share_high(scores) == 1
    assert scores["score"][-1] == scores["score"][1]
    assert np.median(scores["driver_db"].to_pylist()) == pytest.approx(14, abs=1.5)


def test_one_odd_recording_in_the_first_days_does_not_excuse_later_changes():
    odd = shift_levels(sounds()[:1], 20 * np.sin(3 * OCTAVES))
    history = History().add(0, odd, rpm=RPM)
    history.rows += reference().rows
    later = shift_levels(sounds(), 10 * np.cos(3 * OCTAVES))
    assert share_high(history.add(14, later, rpm=RPM).scores(from_day=14)) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"state": "low"},
        {"sensor": "other"},
        {"mounting": "20260115T000000Z"},
        {"reference_from": datetime(2026, 1, 15, tzinfo=UTC)},
        {"duration_s": 60.0},
        {"rpm": 1.05 * RPM},
    ],
    ids=lambda change: next(iter(change)),
)
def test_what_is_new_is_unscored_until_it_is_learnt(change):
    history, other = reference(), {"rpm": 1.05 * RPM, "machine_db": 2}
    for day in range(14, 18):
        history.add(day, sounds(take=day, **other), **{"rpm": RPM} | change)
    scores = history.scores(from_day=14)
    assert scores["score"].is_valid().to_pylist() == [False] * 36 + [True] * 12
    assert share_high(scores) == 0


def test_rows_that_cannot_be_judged_have_no_score():
    history = reference(3).add(3, sounds()[:1], rpm=RPM, state="unknown")
    history.add(3, [[], [0.0] * 7], rpm=RPM).add(3, sounds()[:1], rpm=RPM, scored=False)
    history.add(3, [hear(DESIGN, Scene(rpm=RPM), generator(0), sample_rate_hz=8000)], rpm=RPM)
    assert history.scores(from_day=3)["score"].to_pylist() == [None] * 4
    assert [len(table) for table in History().run()] == [0, 0]


def examples_learnt(history):
    return sum(map(len, history.run()[0]["example_rpm"].to_pylist()))


def test_only_known_good_rows_are_learnt():
    assert examples_learnt(reference(5).add(5, sounds(take=6), rpm=RPM)) == 6 * 12
    assert examples_learnt(reference(5).add(5, sounds(take=6), rpm=RPM, in_baseline=False)) == 60


def test_a_known_good_period_is_the_whole_reference():
    assert examples_learnt(reference(5, known_good=True).add(5, sounds(take=6), rpm=RPM)) == 60


def test_a_fault_that_begins_in_the_first_days_is_not_learnt():
    history = reference(5)
    for day in (5, 6, 7):
        history.add(day, faulty("rub", 8, take=day), rpm=RPM)
    assert share_high(history.scores(from_day=7)) == 1


def test_a_fault_is_not_learnt_through_a_new_speed():
    history = reference()
    history.add(14, faulty("whistle", 6), rpm=RPM)
    history.add(40, faulty("whistle", 6, rpm=1.2 * RPM), rpm=1.2 * RPM)
    assert examples_learnt(history) == 14 * 12


@pytest.mark.parametrize("rpm", [0.97 * RPM, None], ids=["slower", "unmeasured"])
def test_a_gross_fault_that_comes_with_a_new_speed_is_scored_and_not_learnt(rpm):
    history = reference().add(14, faulty("rub", 15, rpm=0.97 * RPM), rpm=rpm)
    scores = history.scores(from_day=14)
    assert scores["score"].null_count == 0
    assert share_high(scores) == 1
    assert examples_learnt(history) == 14 * 12


def test_the_threshold_grows_with_the_gap_to_a_learnt_speed():
    history = reference()
    for day, percent in ((14, 0), (15, 1.5)):
        history.add(day, sounds(100)[:1], rpm=RPM * np.exp(percent / 100))
    usual, faster = history.scores(from_day=14)["threshold"].to_pylist()
    assert faster == pytest.approx(2.5 * usual, rel=0.001)


def creeping(shape_db, days=90):
    """Healthy sound through a filter that grows from nothing to `shape_db`."""
    history = reference()
    for day in range(days):
        today = sounds(100)[np.arange(3 * day, 3 * day + 3) % 100]
        history.add(14 + day, shift_levels(today, shape_db * (day + 1) / days), rpm=RPM)
    return history


@pytest.mark.parametrize(
    "shape_db",
    [8 * np.exp2(-4 * OCTAVES**2), 14 + 0 * OCTAVES, 3 * OCTAVES],
    ids=["hump", "gain", "tilt"],
)
def test_a_fault_that_takes_months_is_not_learnt(shape_db):
    assert share_high(creeping(shape_db).scores(from_day=97)) == 1


def test_a_season_is_followed_and_leaves_the_model_as_keen():
    season_db = 4 - OCTAVES
    history = creeping(season_db, days=60)
    for day in range(74, 110, 6):
        history.add(day, shift_levels(sounds(take=day % 14 + 1), season_db), rpm=RPM)
    models, scores = history.run()
    assert share_high(scores) < 0.02
    assert models["season_gain_db"][-1].as_py() == pytest.approx(4, abs=0.3)
    assert models["season_tilt_db"][-1].as_py() == pytest.approx(-1, abs=0.1)
    history.add(110, shift_levels(faulty("rub", 6), season_db), rpm=RPM)
    assert share_high(history.scores(from_day=110)) > 0.9


def test_a_later_month_reads_only_itself_and_learns_only_the_season():
    history, since = creeping(0 * OCTAVES, days=76), date(2026, 3, 1)
    stored = history.run()[0].filter(pc.field("day") < since)
    history.months_read.clear()
    models, _ = history.run(stored, since)
    assert history.months_read == ["2026-03"]
    assert models["example_features"].to_pylist() == [[]] * len(models) != []


def test_a_busy_month_is_read_by_the_week_and_gives_the_same_rows(monkeypatch):
    history = creeping(0 * OCTAVES, days=40)
    whole = history.run()
    history.months_read.clear()
    monkeypatch.setattr("acoustic_jobs.scoring.model.history.MOST_ROWS_AT_ONCE", 1)
    assert [*map(as_stored, history.run())] == [*map(as_stored, whole)]
    assert history.months_read.count("2026-01") == 5


def as_stored(table):
    """The Parquet bytes, which compare NaN as equal."""
    file = io.BytesIO()
    pq.write_table(table.combine_chunks(), file)
    return file.getvalue()


RUNS = st.tuples(
    st.integers(0, 12),  # days since the last run of the machine
    st.sampled_from(["high", "high", "low"]),
    st.sampled_from([RPM, RPM, 1.015 * RPM, 1.03 * RPM, None]),
    st.integers(1, 30),
    st.sampled_from([True, True, False]),
    st.sampled_from([0, 0, 8]),
)


@settings(max_examples=10)
@given(st.lists(RUNS, min_size=8, max_size=12), st.sampled_from([2, 14]))
def test_night_by_night_equals_all_at_once(runs, reference_days):
    history, day, days = reference(3), 3, {2}
    for number, (gap, state, rpm, count, learnable, rub_db) in enumerate(runs):
        days.add(day := day + gap)
        heard = faulty("rub", rub_db) if rub_db else sounds(100)[5 * number :]
        history.add(day, heard[:count], state=state, rpm=rpm, in_baseline=learnable)
    all_models, all_scores = history.run(reference_days=reference_days)

    models = MODELS.empty()
    for day in sorted(days):
        today = FIRST_DAY + timedelta(days=day)
        since = today.replace(day=1)
        stored = pq.read_table(io.BytesIO(as_stored(models.filter(pc.field("day") < since))))
        new, scores = history.through(day).run(stored, since, reference_days=reference_days)
        models = pa.concat_tables([stored.cast(MODELS.schema), new])
        # Equal tonight already, so no score depends on a later day.
        assert scores == all_scores.filter((pc.field("day") >= since) & (pc.field("day") <= today))
    assert as_stored(models) == as_stored(all_models)


def test_a_score_does_not_depend_on_its_own_day():
    alone = reference(5).add(5, sounds()[:1], rpm=RPM)
    in_company = reference(5).add(5, faulty("leak", 8), rpm=RPM).add(5, sounds()[:1], rpm=RPM)
    assert alone.scores()["score"][-1] == in_company.scores()["score"][-1]
    assert alone.scores()["model_version"][-1].as_py().endswith("2026-01-05")


def test_a_recorder_that_repeats_itself_breaks_nothing():
    history = History()
    for day in range(5):
        history.add(day, sounds()[:1].repeat(12, axis=0))
    scores = history.add(5, faulty("rub", 8)).scores(from_day=3)
    assert np.isfinite(scores["score"]).all()
    assert share_high(scores.slice(0, 24)) == 0
    assert share_high(scores.slice(24)) == 1

"""Whether a machine ran: by its tachometer, then its log, then the sound."""

from dataclasses import dataclass

import numpy as np

from acoustic_jobs.fleet.machine import Machine
from acoustic_jobs.labelling.logged_values import LoggedValues, Times
from acoustic_jobs.labelling.past import Past
from acoustic_jobs.labelling.running_evidence import (
    DEAD_UNDER_DB,
    FAR_UNDER_DB,
    SLIGHTLY_UNDER_DB,
    WELL_UNDER_DB,
    Flags,
    RunningEvidence,
    SimultaneousRows,
    SoundEvidence,
    sound_evidence,
)
from acoustic_jobs.labelling.usual_level import Levels, latest_levels, usual_levels

_UNCHANGED_DB = 1.5

_STOPPED_SHARE_OF_LOWEST_SPEED = 0.05
_STOPPED_RPM_IF_NONE_STATED = 1.0
_SWITCH_COLUMNS = ("running", "on")
LONG_STOP_US = 72 * 3600 * 10**6
# A machine may stand this long after the remount or repair that it was stopped for.
OVERHAUL_US = 14 * 24 * 3600 * 10**6
_LONG_SILENCE_US = 24 * 3600 * 10**6


@dataclass(frozen=True)
class Running:
    """A row that is neither running nor stopped is uncertain."""

    running: Flags
    stopped: Flags
    # Taken as running, though weaker evidence says otherwise.
    disputed: Flags
    dead_tach: Flags
    dead_sensor: Flags


def judge_running(
    machine: Machine, log: LoggedValues, evidence: RunningEvidence, past: Past
) -> Running:
    start_us = evidence.start_us
    moments = SimultaneousRows(evidence.start_us, evidence.end_us)
    tach_works = moments.any(evidence.tach_works)
    tach_turns = moments.any(evidence.tach_works & (evidence.rpm >= _stopped_rpm(machine)))
    tach_fails = moments.any(evidence.tach_fails) & ~tach_works
    log_runs, log_stopped = logged_running(machine, log, evidence.start_us)
    load = log.numbers("load", evidence.start_us)
    may_be_stopped = tach_works | tach_fails | log_stopped | (load == 0)
    only_log_runs = log_runs & ~tach_works & ~tach_fails
    sound = sound_evidence(evidence, past, moments, tach_turns, only_log_runs, may_be_stopped)
    lines, drop_db = sound.lines, sound.drop_db
    no_lines = moments.any(evidence.lines_checked) & ~lines
    last_turned_us = past.latest_us("turned", tach_turns | lines, start_us)
    began_us = past.first("began", int(start_us[0]))
    long_stopped = start_us - np.maximum(last_turned_us, began_us) > LONG_STOP_US

    # A hall's other machines reach a microphone, but hardly an accelerometer.
    accelerometer_drop_db = moments.least(
        np.where(evidence.accelerometer, sound.own_drop_db, np.nan)
    )
    sound_agrees = (drop_db >= SLIGHTLY_UNDER_DB) | sound.lines_gone | (tach_fails & no_lines)
    far_under = (drop_db >= FAR_UNDER_DB) | ((accelerometer_drop_db >= FAR_UNDER_DB) & sound_agrees)
    quieter = np.fmax(sound.typical_drop_db, sound.latest_drop_db) >= SLIGHTLY_UNDER_DB
    well_under = ~lines & ~(load > 0) & (drop_db >= WELL_UNDER_DB)
    sounds_stopped = far_under | well_under | (sound.lines_gone & quieter)
    has_level = moments.any(~np.isnan(evidence.level_db))
    sounds_running = has_level & (lines | sound.lines_uninformative | (load > 0))
    idle = (load == 0) & ~lines & ~(sound.lines_uninformative & (drop_db < SLIGHTLY_UNDER_DB))

    # A silent tachometer and no shaft lines suggest a stop. In a loud hall a stop hardly lowers the
    # level, so a normal level means running in two cases only: it has not changed at all and the
    # tachometer has never recovered from such a silence, or the silence is longer than a weekend.
    as_before = (np.abs(sound.latest_drop_db) < _UNCHANGED_DB) & ~quieter
    changed = tach_fails & no_lines & ~(as_before | (log_runs & np.isnan(drop_db)))
    unchanged = (
        tach_fails & no_lines & (past.latest_us("changed", changed, start_us) <= last_turned_us)
    )
    came_back = past.ever("came back", tach_turns & past.ever("unchanged", unchanged))
    at_usual_level = (np.abs(drop_db) < SLIGHTLY_UNDER_DB) & ~quieter
    level_runs = ~far_under & (log_runs | (load > 0) | at_usual_level)
    runs_without_lines = np.where(no_lines & ~long_stopped, unchanged & ~came_back, level_runs)
    tach_is_dead = np.where(
        lines, log_runs | ~far_under, (runs_without_lines & ~idle) | (log_runs & long_stopped)
    )

    # Logs go stale, but a sensor that has died also sounds like a stop.
    log_is_stale = sound.lines_gone & sounds_stopped & ~long_stopped & (drop_db < DEAD_UNDER_DB)
    log_is_wrong = lines & ~(drop_db >= WELL_UNDER_DB)
    cases = [tach_works, log_stopped, tach_fails, log_runs]
    stopped = np.select(
        cases, [~tach_turns, ~log_is_wrong, ~tach_is_dead, log_is_stale], sounds_stopped | idle
    )
    running = ~stopped & np.select(
        cases, [tach_turns, False, False, ~sounds_stopped], sounds_running
    )
    # No hall is digitally silent. If the log shows load, the recorder has failed, not the machine.
    log_works = (log_runs | (load > 0)) & ~log_stopped
    stopped &= ~(moments.any(evidence.silent) & ~has_level & ~tach_works & log_works)
    dead_sensor = (sound.own_drop_db >= DEAD_UNDER_DB) & ~stopped
    lines_are_missing = (sound.lines_gone & sound.lines_reliable) | sound.lines_doubtful
    lines_are_missing |= _may_start_or_stop(evidence, past, sound)
    former_drop_db = _former_drop_db(evidence, past, sound)
    may_still_stand = _may_still_stand(evidence, past, lines, moments.least(former_drop_db))
    # A sensor that was taken off for the work may have been left unplugged.
    is_faint = (former_drop_db >= DEAD_UNDER_DB) & ~evidence.is_accepted
    dead_sensor |= is_faint & (tach_turns | (lines & moments.any(~is_faint))) & ~stopped
    return Running(
        running=running,
        stopped=stopped,
        disputed=np.where(tach_turns, log_stopped, lines_are_missing | may_still_stand),
        dead_tach=tach_fails & ~stopped & ~log_stopped,
        dead_sensor=dead_sensor
        | _below_background(evidence, past, stopped)
        | _lost_noise_floor(evidence, past, stopped),
    )


def _stopped_rpm(machine: Machine) -> float:
    if machine.rpm:
        return _STOPPED_SHARE_OF_LOWEST_SPEED * machine.rpm[0]
    return _STOPPED_RPM_IF_NONE_STATED


def logged_running(machine: Machine, log: LoggedValues, at_us: Times) -> tuple[Flags, Flags]:
    """Where the log says running, and where stopped. A set speed may stay logged when off."""
    rpm, stopped_rpm = np.abs(log.numbers("rpm", at_us)), _stopped_rpm(machine)
    runs, stopped = rpm >= stopped_rpm, rpm < stopped_rpm
    for name in _SWITCH_COLUMNS:
        switch = log.numbers(name, at_us)
        runs, stopped = runs | (switch > 0), stopped | (switch == 0)
    return runs & ~stopped, stopped


def _former_drop_db(evidence: RunningEvidence, past: Past, sound: SoundEvidence) -> Levels:
    """How far each row lies under its sensor's usual level before the remount or repair."""
    usual_db = evidence.level_db + sound.own_drop_db
    is_settled = ~_is_fresh(evidence) & ~np.isnan(usual_db)
    former_db = latest_levels(usual_db, is_settled, evidence.sensor, past.of("former"))
    for period, rows in evidence.period.rows():
        former_db[rows] = past.of("before period").setdefault(period, float(former_db[rows[0]]))
    return former_db - evidence.level_db


def _is_fresh(evidence: RunningEvidence) -> Flags:
    return evidence.start_us - evidence.period_from_us < OVERHAUL_US


def _may_still_stand(evidence: RunningEvidence, past: Past, lines: Flags, drop_db: Levels) -> Flags:
    """Work is done at a standstill, and a new period has no usual level yet to tell that by."""
    # Noise can pass for shaft lines once, but hardly twice in a row.
    had_lines = _held_last_time(evidence, past, "had lines", lines)
    return np.asarray(_is_fresh(evidence) & (drop_db >= FAR_UNDER_DB) & ~(lines & had_lines))


def _may_start_or_stop(evidence: RunningEvidence, past: Past, sound: SoundEvidence) -> Flags:
    """That is quieter, and smears the lines. Twice in a row, it is more likely a light load."""
    is_faint = ~sound.lines & sound.lines_reliable & (sound.latest_drop_db >= SLIGHTLY_UNDER_DB)
    return np.asarray(is_faint & ~_held_last_time(evidence, past, "was faint", is_faint))


def _held_last_time(evidence: RunningEvidence, past: Past, name: str, flags: Flags) -> Flags:
    """Whether the flag was set on the same sensor's previous row."""
    values, every = flags.astype(np.float64), np.ones_like(flags)
    return latest_levels(values, every, evidence.sensor, past.of(name)) > 0


def _below_background(evidence: RunningEvidence, past: Past, stopped: Flags) -> Flags:
    """A dead microphone looks like a stop, but is far quieter than earlier stops were."""
    is_background = stopped & ~evidence.accelerometer & ~np.isnan(evidence.level_db)
    allowed_db = np.where(is_background, DEAD_UNDER_DB, np.nan)
    periods, kept = evidence.period, past.of("background")
    background_db, _ = usual_levels(
        evidence.level_db, allowed_db, periods, periods, kept, quantile=0.25
    )
    return is_background & (background_db - evidence.level_db >= DEAD_UNDER_DB)


def _lost_noise_floor(evidence: RunningEvidence, past: Past, stopped: Flags) -> Flags:
    """Digitally silent for long, though its earlier stops had noise in them."""
    lost = np.zeros(len(stopped), bool)
    ends_silent = past.of("ends silent")
    for period, rows in evidence.period.rows():
        silent, start_us = evidence.silent[rows], evidence.start_us[rows]
        has_floor = stopped[rows] & ~np.isnan(evidence.level_db[rows])
        had_floor = past.ever(f"floor {period}", has_floor)
        falls_silent = silent & ~np.append(ends_silent.get(period, False), silent[:-1])
        ends_silent[period] = bool(silent[-1])
        since_us = past.latest_us(f"fell silent {period}", falls_silent, start_us)
        lost[rows] = silent & had_floor & (start_us - since_us >= _LONG_SILENCE_US)
    return lost

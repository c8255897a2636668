"""Fills in what each sensor's row says of its sound. Short clips wait, to be analysed together."""

from dataclasses import replace
from math import isfinite
from typing import Any, NamedTuple

from acoustic_jobs.dsp.spectra import SensorSpectra, Settings, Sound, analyse_sounds
from acoustic_jobs.dsp.speed.measure import Speed
from acoustic_jobs.fleet.plan import Plan
from acoustic_jobs.lake.tables.spectra_codec import encode_levels
from acoustic_jobs.pipeline.step2_analyse.codec_artefacts import without_codec_artefacts

MOST_CLIPPED_SHARE = 0.01
# Samples of this size are no longer kept waiting for others.
_MOST_WAITING_BYTES = 8 * 2**20

Row = dict[str, Any]


class Unfilled(NamedTuple):
    row: Row
    sound: Sound
    speed: Speed
    has_full_scale: bool


class Backlog:
    """Rows of one machine that lack their spectra until `fill` is called."""

    def __init__(self, plan: Plan) -> None:
        self._settings = Settings(
            plan.segment_revs, plan.highest_order, plan.highest_envelope_order, plan.wheels
        )
        self._rows: list[Unfilled] = []
        self._held_bytes = 0

    @property
    def is_full(self) -> bool:
        return self._held_bytes >= _MOST_WAITING_BYTES

    def add(self, rows: list[Unfilled], held_bytes: int) -> None:
        self._rows += rows
        self._held_bytes += held_bytes

    def hand_over(self, other: "Backlog") -> None:
        other.add(self._rows, self._held_bytes)

    def fill(self) -> None:
        """Leaves it empty, even if it raises."""
        waiting, self._rows, self._held_bytes = self._rows, [], 0
        analysed = analyse_sounds([each.sound for each in waiting], self._settings)
        for (row, sound, speed, has_full_scale), spectra in zip(waiting, analysed, strict=True):
            if codec := row["codec"]:
                spectra = without_codec_artefacts(spectra, codec, sound.sample_rate_hz, speed)
            if not has_full_scale:
                spectra = replace(spectra, clipped_share=0.0)
            row.update(sensor_cells(spectra))


def sensor_cells(spectra: SensorSpectra) -> Row:
    return {
        "quality": _quality(spectra),
        "clipped_share": spectra.clipped_share,
        "overall_db": spectra.level_db if isfinite(spectra.level_db) else None,
        "peak": spectra.peak,
        "kurtosis": spectra.kurtosis,
        "impulsiveness": spectra.impulsiveness,
        "impulsiveness_with_knocks": spectra.impulsiveness_with_knocks,
        "knocks": spectra.knocks,
        "dropout_s": spectra.dropout_s,
        "averages": spectra.averages,
        "frequency_step_hz": spectra.frequency_step_hz,
        "order_step": spectra.order_step,
        "frequency_levels": encode_levels(spectra.frequency_power),
        "order_levels": encode_levels(spectra.order_power),
        "envelope_levels": encode_levels(spectra.envelope_power),
        "carrier_edges_hz": spectra.carrier_edges_hz.ravel(),
        "wheel_averages": spectra.wheel_averages.ravel(),
        "features": spectra.features,
    }


def _quality(spectra: SensorSpectra) -> str:
    if not spectra.finite:
        return "not_finite"
    if spectra.silent:
        return "silent"
    return "clipped" if spectra.clipped_share > MOST_CLIPPED_SHARE else "ok"

"""A sensor's frequency, order and envelope spectra, from one pass over its samples."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.blocks import TICKS_PER_BLOCK
from acoustic_jobs.dsp.core.rotation import Rotation
from acoustic_jobs.dsp.core.samples import SampleMeter
from acoustic_jobs.dsp.spectra.glitches import conceal, find_glitches
from acoustic_jobs.dsp.spectra.sensor_spectra import SensorSpectra
from acoustic_jobs.dsp.spectra.stack import Observation, Settings, analyse_stack, levels_of
from acoustic_jobs.dsp.spectra.synchronous_average import Wheel

__all__ = ["SensorSpectra", "Settings", "Sound", "analyse_sensor", "analyse_sounds"]


class Sound(NamedTuple):
    """One observation of one sensor, as `analyse_sensor` takes it."""

    samples: NDArray[Any]
    sample_rate_hz: float
    rotation: Rotation | None
    scale: float = 1.0


def analyse_sensor(
    samples: NDArray[Any],
    sample_rate_hz: float,
    *,
    rotation: Rotation | None,
    segment_revs: int = 64,
    highest_order: float = 100,
    highest_envelope_order: float = 40,
    scale: float = 1.0,
    wheels: Sequence[Wheel] = (),
) -> SensorSpectra:
    """Analyse one observation of int16, int32 or float32 samples, which may be a strided view.

    With fewer revolutions than `segment_revs`, one segment takes all the whole ones.
    Zero-filled dropouts and passing knocks are filled in from the sound beside them.
    Levels are of a full scale that stands for `scale`. With a `highest_envelope_order` of 0, no
    carrier is demodulated.
    """
    settings = Settings(segment_revs, highest_order, highest_envelope_order, wheels)
    return analyse_sounds([Sound(samples, sample_rate_hz, rotation, scale)], settings)[0]


def analyse_sounds(sounds: Sequence[Sound], settings: Settings) -> list[SensorSpectra]:
    """What `analyse_sensor` gives for each, to the bit. Short ones are far quicker together."""
    found: dict[int, SensorSpectra] = {}
    alike: dict[Hashable, list[tuple[int, Observation]]] = defaultdict(list)
    for place, sound in enumerate(sounds):
        if len(sound.samples) < TICKS_PER_BLOCK:
            meter = SampleMeter(sound.samples, sound.scale)
            meter.read_rest()
            found[place] = levels_of(meter)
        else:
            observation = Observation(*sound, settings)
            alike[observation.shape].append((place, observation))
    for group in alike.values():
        stacks = -(-len(group) // group[0][1].blocks.most_stacked)
        for first in range(stacks):
            places, stack = zip(*group[first::stacks], strict=True)
            analysed = analyse_stack(stack, settings)
            for place, observation, spectra in zip(places, stack, analysed, strict=True):
                found[place] = _without_glitches(sounds[place], observation, spectra, settings)
    return [found[place] for place in range(len(sounds))]


def _without_glitches(
    sound: Sound, observation: Observation, as_recorded: SensorSpectra, settings: Settings
) -> SensorSpectra:
    if as_recorded.silent or not as_recorded.finite:
        return as_recorded
    samples, sample_rate_hz, rotation, scale = sound
    frame_energy, shaft_hz = observation.meter.frame_energy, observation.shaft_hz
    dropouts, knocks = find_glitches(samples, frame_energy, sample_rate_hz, shaft_hz)
    if not (len(dropouts) or len(knocks)):
        return as_recorded
    if (filled := conceal(samples, np.vstack([dropouts, knocks]))) is None:
        return as_recorded
    (clean,) = analyse_stack(
        [Observation(filled, sample_rate_hz, rotation, scale, settings)], settings
    )
    # A dropout's edges would pass for knocks.
    with_knocks = clean if len(dropouts) else as_recorded
    return replace(
        clean,
        # A damaged ball may strike in rare bursts. The envelope turns a lone blow down by itself.
        envelope_power=with_knocks.envelope_power,
        dropout_s=float(np.diff(dropouts).sum() / sample_rate_hz),
        knocks=len(knocks),
        clipped_share=as_recorded.clipped_share,
        impulsiveness_with_knocks=with_knocks.impulsiveness,
    )

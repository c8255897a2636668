"""Takes observations of one shape through the transforms together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acoustic_jobs.dsp.core.blocks import TICKS_PER_BLOCK, plan_blocks, transform_blocks
from acoustic_jobs.dsp.core.resample import USABLE_SHARE_OF_RATE, samples_per_turn
from acoustic_jobs.dsp.core.rotation import Rotation
from acoustic_jobs.dsp.core.samples import SampleMeter
from acoustic_jobs.dsp.core.turns import Turns
from acoustic_jobs.dsp.core.welch import equivalent_averages, order_welch
from acoustic_jobs.dsp.spectra.carriers import plan_carriers
from acoustic_jobs.dsp.spectra.envelope import Demodulator, Envelopes
from acoustic_jobs.dsp.spectra.envelope_spectrum import envelope_spectra
from acoustic_jobs.dsp.spectra.features import pool_features
from acoustic_jobs.dsp.spectra.frequency_spectrum import FrequencyAverager
from acoustic_jobs.dsp.spectra.order_spectrum import LowBand, passband
from acoustic_jobs.dsp.spectra.sensor_spectra import SensorSpectra
from acoustic_jobs.dsp.spectra.synchronous_average import Wheel, average_wheels


class Settings(NamedTuple):
    segment_revs: int
    highest_order: float
    highest_envelope_order: float
    wheels: Sequence[Wheel] = ()


class Observation:
    """A sensor's samples, and the sizes that their analysis takes.

    Those of one `shape` can share a stack. `shaft_hz` is the top speed, or 0 if it is not known.
    """

    def __init__(
        self,
        samples: NDArray[Any],
        sample_rate_hz: float,
        rotation: Rotation | None,
        scale: float,
        settings: Settings,
    ) -> None:
        self.meter = SampleMeter(samples, scale)
        self.blocks = blocks = plan_blocks(len(samples), sample_rate_hz)
        self.turns = turns = _usable_turns(rotation, len(samples), sample_rate_hz)
        self.shaft_hz = shaft_hz = turns.fastest_hz if turns else 0.0
        wanted = settings.highest_envelope_order
        self.carriers = plan_carriers(blocks, shaft_hz, wanted)
        self.shape: tuple[object, ...] = blocks.length, blocks.ticks, sample_rate_hz, self.carriers
        if turns:
            self.passband = passband(blocks, shaft_hz, settings.highest_order)
            self.envelope_orders = [each.highest_order(shaft_hz, wanted) for each in self.carriers]
            orders = self.passband.highest_order, *self.envelope_orders
            self.shape += turns.count, self.passband.length, *map(samples_per_turn, orders)


def analyse_stack(stack: Sequence[Observation], settings: Settings) -> list[SensorSpectra]:
    blocks, meters = stack[0].blocks, [each.meter for each in stack]
    frequencies = FrequencyAverager(blocks, len(stack))
    low_band = LowBand(blocks, [each.passband for each in stack]) if stack[0].turns else None
    demodulator = Demodulator(blocks, stack[0].carriers, [each.shaft_hz for each in stack])
    for batch, spectra in transform_blocks(meters, blocks):
        if low_band:
            low_band.add(batch, spectra)
        demodulator.add(batch, spectra, frequencies.add(batch, spectra))
    if any(meter.silent or not meter.finite for meter in meters):
        return _each_alone(stack, settings)

    envelopes, frequency_power = demodulator.finish(), frequencies.spectra()
    features = pool_features(
        frequencies.block_power(),
        envelopes.coarse,
        TICKS_PER_BLOCK * blocks.step_hz,
        frequency_power,
        blocks.step_hz,
    )
    in_angle = _in_angle(stack, low_band, envelopes, settings) if low_band else [{}] * len(stack)
    return [
        levels_of(
            meter,
            peak=meter.peak,
            kurtosis=meter.kurtosis,
            impulsiveness=(impulsiveness := max(kurtosis, default=None)),
            impulsiveness_with_knocks=impulsiveness,
            frequency_step_hz=blocks.step_hz,
            frequency_power=frequency_power[row],
            features=features[row],
            **in_angle[row],
        )
        for row, (meter, kurtosis) in enumerate(
            zip(meters, envelopes.kurtosis.tolist(), strict=True)
        )
    ]


def levels_of(meter: SampleMeter, **measured: Any) -> SensorSpectra:
    return SensorSpectra(
        meter.level_db, meter.clipped_share, meter.finite, meter.silent, **measured
    )


def _each_alone(stack: Sequence[Observation], settings: Settings) -> list[SensorSpectra]:
    """For a stack in which some are silent or not finite, and so have no spectra."""
    if len(stack) == 1:
        return [levels_of(stack[0].meter)]
    for observation in stack:
        observation.meter.rewind()
    return [analyse_stack([observation], settings)[0] for observation in stack]


def _in_angle(
    stack: Sequence[Observation], low_band: LowBand, envelopes: Envelopes, settings: Settings
) -> list[dict[str, Any]]:
    turns, orders = [each.turns for each in stack if each.turns], low_band.highest_orders
    revs = min(settings.segment_revs, turns[0].count)
    by_angle = low_band.by_angle(turns)
    order_power = order_welch(by_angle, revs, max(orders))
    envelope_orders = np.array([each.envelope_orders for each in stack])
    envelope_power = envelope_spectra(envelopes.fluctuations, turns, revs, envelope_orders)
    edges_hz = [(each.low_hz, each.high_hz) for each in stack[0].carriers]
    shared = {
        "order_step": 1 / revs,
        "carrier_edges_hz": np.array(edges_hz, np.float32).reshape(-1, 2),
        "averages": equivalent_averages(turns[0].count, revs),
    }
    return [
        {
            **shared,
            "order_power": order_power[row, : int(order * revs) + 1],
            "wheel_averages": average_wheels(by_angle[row], order, settings.wheels),
            "envelope_power": envelope_power[row],
        }
        for row, order in enumerate(orders)
    ]


def _usable_turns(rotation: Rotation | None, count: int, sample_rate_hz: float) -> Turns | None:
    """None unless the shaft turns at least once, and slowly enough for its first order to show."""
    if rotation is None or len(rotation.times_s) < 2:
        return None
    turns = Turns(rotation, count / sample_rate_hz)
    usable = turns.count and turns.fastest_hz < USABLE_SHARE_OF_RATE * sample_rate_hz
    return turns if usable else None

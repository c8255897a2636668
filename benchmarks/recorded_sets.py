"""Sets in the manner of DCASE, mixed from real machines and real noise.

The noise is the drones' training clips, and never their test clips. There are few of them, so each
clip belongs to a fold, and a test clip is scored by a model that has not heard its fold's noise.
"""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from rig_sets import RIGS, read_takes
from scipy import signal

from acoustic_jobs.dsp.spectra import analyse_sensor
from acoustic_jobs.simulation.chance import generator

Samples = NDArray[np.float32]
Play = Callable[[int, str], Samples]  # the number of a noise clip; training, normal or faulty

FOLDS = 10
_RATE_HZ, _LENGTH = 16_000, 48_000
_SOURCE_CLIPS, _TARGET_CLIPS = 150, 10
_TEST_NOISES = np.concatenate([np.arange(60), _SOURCE_CLIPS + np.arange(60) % _TARGET_CLIPS])
_TARGET_SPEED = 1.06
_OVERSAMPLING = 3
_IMS_HEALTHY = slice(100, 460, 4)
_IMS_DAMAGED = (slice(545, 640, 2), slice(760, 900, 3))  # the other channel hears it later
_TRAINING_TAKES = 20
_ROTOR_HZ = 120.0
_ROTORS_ONLY = signal.butter(6, 1000, fs=_RATE_HZ, output="sos")


@dataclass(frozen=True)
class RecordedSet:
    """Features. Training clip n is in fold n % FOLDS; `folds` are those of the test clips."""

    kind: str
    training: NDArray[np.float32]
    normal: NDArray[np.float32]
    faulty: NDArray[np.float32]
    in_target: NDArray[np.bool_]
    folds: NDArray[np.int64]


def mix_sets(data: Path, seed: int) -> Iterator[RecordedSet]:
    """Twelve sets of each kind: two of bearings, drones with an added fault, and each rig."""
    rng = generator(seed, "recorded")
    drones = [_read(path) for path in sorted((data / "noisy_drones/drone/train").iterdir())]
    ims = sorted((data / "ims/archive/rig").iterdir())
    rigs = [
        [_joined(ims[files], channel) for files in (_IMS_HEALTHY, damaged)]
        for channel, damaged in enumerate(_IMS_DAMAGED)
    ]
    bearings = _seeded_bearings(data / "seeded_faults")
    for number, (kind, machine_db) in enumerate(product(("ims", "seeded"), (-12, -8, -4) * 4)):
        if kind == "ims":
            healthy, damaged = rigs[number % 2]
            share = rng.uniform(0.4, 1)
        else:
            healthy, damaged = (bearings[which] for which in rng.choice(len(bearings), 2, False))
            share = rng.uniform(0.15, 0.5)
        noises = _noises(drones, bearings, number // 3 % 4, rng)
        yield _gather(kind, _machine_in_noise(healthy, damaged, share, machine_db, noises, rng))
    for number, fault in enumerate((_extra_rotor, _faster_rotor, _roughness) * 4):
        clips = _with_rare_settings(drones, rng) if number % 2 else drones
        yield _gather("rotor", _drone_with(fault(drones, rng), clips, rng))
    for rig in RIGS:
        takes = _rig_takes(data / "rigs", rig)
        for number, machine_db in enumerate((-12, -8, -4) * 4):
            noises = _noises(drones, bearings, number // 3, rng)
            yield _gather(rig, _rig_in_noise(takes, machine_db, noises, rng))


def _gather(kind: str, play: Play) -> RecordedSet:
    def features(noises: NDArray[np.int64], role: str) -> NDArray[np.float32]:
        clips = (play(int(noise), role).astype(np.float32) for noise in noises)
        return np.array([analyse_sensor(c, _RATE_HZ, rotation=None).features for c in clips])

    return RecordedSet(
        kind,
        training=features(np.arange(_SOURCE_CLIPS + _TARGET_CLIPS), "training"),
        normal=features(_TEST_NOISES, "normal"),
        faulty=features(_TEST_NOISES, "faulty"),
        in_target=_TEST_NOISES >= _SOURCE_CLIPS,
        folds=_TEST_NOISES % FOLDS,
    )


def _noises(
    drones: list[Samples], bearings: list[Samples], choice: int, rng: np.random.Generator
) -> list[Samples]:
    """The hall and then the motor; the hall and then another; or other rigs and then the hall."""
    hall = [drones[which] for which in rng.permutation(_SOURCE_CLIPS)]
    if choice < 2:
        return hall + (_with_rare_settings(drones, rng) if choice else drones)[_SOURCE_CLIPS:]
    if choice == 2:
        return hall + [_brighter(_smooth(clip), rng) for clip in hall[-_TARGET_CLIPS:]]
    rigs = (bearings[which] for which in rng.integers(len(bearings), size=_SOURCE_CLIPS))
    return [_muffled(_excerpt(rig, 1, rng), 300) for rig in rigs] + hall[:_TARGET_CLIPS]


def _with_rare_settings(drones: list[Samples], rng: np.random.Generator) -> list[Samples]:
    """In three target clips the motor, which sounds above the rotors, has a speed of its own."""
    clips = list(drones)
    for which in _SOURCE_CLIPS + rng.choice(_TARGET_CLIPS, 3, replace=False):
        rotors = signal.sosfiltfilt(_ROTORS_ONLY, clips[which])
        clips[which] = rotors + _excerpt(_smooth(clips[which] - rotors), rng.uniform(0.4, 0.9), rng)
    return clips


def _machine_in_noise(
    healthy: Samples,
    damaged: Samples,
    share: float,
    machine_db: float,
    noises: list[Samples],
    rng: np.random.Generator,
) -> Play:
    """A fault replaces about `share` of the machine's power, so the overall level tells nothing."""
    speed, corner_hz = rng.uniform(0.4, 1.2), 100 * 2 ** rng.uniform(0, 4)
    scatter = rng.uniform(0.003, 0.015)

    def play(noise: int, role: str) -> Samples:
        own = speed * (_TARGET_SPEED if noise >= _SOURCE_CLIPS else 1) * rng.normal(1, scatter)
        sound = _muffled(_excerpt(healthy, own, rng), corner_hz)
        if role == "faulty":
            part = min(1, share * rng.uniform(0.5, 1.5))
            fault = _muffled(_excerpt(damaged, own, rng), corner_hz)
            sound = (1 - part) ** 0.5 * sound + part**0.5 * fault
        mixed = _gain(machine_db, 1, rng) * sound + _unit(noises[noise])
        return np.asarray(_gain(-40, 0.7, rng) * mixed)

    return play


def _rig_in_noise(
    takes: dict[str, list[Samples]],
    machine_db: float,
    noises: list[Samples],
    rng: np.random.Generator,
) -> Play:
    """Every take is equally loud, so the overall level tells nothing."""

    def play(noise: int, role: str) -> Samples:
        take = takes[role][rng.integers(len(takes[role]))]
        sound = _unit(_excerpt(take, _TARGET_SPEED if noise >= _SOURCE_CLIPS else 1, rng))
        mixed = _gain(machine_db, 1, rng) * sound + _unit(noises[noise])
        return np.asarray(_gain(-40, 0.7, rng) * mixed)

    return play


def _rig_takes(folder: Path, rig: str) -> dict[str, list[Samples]]:
    """Normal test clips come from other takes than the training clips."""
    healthy, changed = (
        [
            _smooth(signal.resample_poly(samples, _RATE_HZ, rate_hz))
            for samples, rate_hz in read_takes(folder, rig, condition)
        ]
        for condition in ("healthy", "changed")
    )
    training, normal = healthy[:_TRAINING_TAKES], healthy[_TRAINING_TAKES:]
    return {"training": training, "normal": normal, "faulty": changed}


def _drone_with(
    fault: Callable[[float], Samples], drones: list[Samples], rng: np.random.Generator
) -> Play:
    """The fault lies some 4 dB under the drone, which lies 12 dB under the noise."""

    def play(noise: int, role: str) -> Samples:
        clip = drones[noise]
        if role != "faulty":
            return clip
        added = fault(_TARGET_SPEED if noise >= _SOURCE_CLIPS else 1)
        return clip + _gain(-16, 2, rng) * float(clip.std()) * _unit(added)

    return play


def _extra_rotor(drones: list[Samples], rng: np.random.Generator) -> Callable[[float], Samples]:
    """A rotor out of balance sounds every harmonic of its shaft, and turns faster to keep lift."""
    orders = np.arange(1, 13)
    amplitudes = rng.lognormal(0, 0.5, len(orders)) / orders ** rng.uniform(0.2, 1)
    turn = amplitudes @ np.sin(np.outer(orders, np.linspace(0, 2 * np.pi, 4096, endpoint=False)))
    faster = rng.uniform(1, 1.2)

    def fault(speed: float) -> Samples:
        wander = np.interp(np.linspace(0, 7, _LENGTH), np.arange(8), rng.normal(1, 0.02, 8))
        revolutions = np.cumsum(_ROTOR_HZ * faster * speed * wander) / _RATE_HZ
        return np.asarray(turn[(revolutions * len(turn)).astype(int) % len(turn)])

    return fault


def _faster_rotor(drones: list[Samples], rng: np.random.Generator) -> Callable[[float], Samples]:
    """Real rotors, from under 1 kHz in the target's clips where they outdo the noise, sped up."""
    rotors = _smooth(signal.sosfilt(_ROTORS_ONLY, np.concatenate(drones[_SOURCE_CLIPS:])))
    faster = rng.uniform(1.05, 1.2) / _TARGET_SPEED
    return lambda speed: _excerpt(rotors, faster * speed, rng)


def _roughness(drones: list[Samples], rng: np.random.Generator) -> Callable[[float], Samples]:
    """A broken edge hisses over two octaves or so, louder once a turn."""
    centre_hz = 400 * 2 ** rng.uniform(0, 3)
    band = signal.butter(1, (centre_hz / 2, centre_hz * 2), "bandpass", fs=_RATE_HZ, output="sos")
    angle = 2 * np.pi * _ROTOR_HZ * np.arange(_LENGTH) / _RATE_HZ
    return lambda speed: (
        signal.sosfilt(band, rng.normal(size=_LENGTH)) * (2 + np.sin(speed * angle))
    )


def _seeded_bearings(folder: Path) -> list[Samples]:
    with (folder / "labels.csv").open() as file:
        return [_joined([folder / row["file"]], 0) for row in csv.DictReader(file)][::2]


def _read(path: Path, channel: int = 0) -> Samples:
    return np.asarray(soundfile.read(path, dtype="float32", always_2d=True)[0][:, channel])


def _joined(paths: list[Path], channel: int) -> Samples:
    parts = [_read(path, channel) for path in paths]
    return _smooth(np.concatenate([part - part.mean() for part in parts]))


def _smooth(samples: Samples) -> Samples:
    """Oversampled, so that `_excerpt` can change its speed by linear interpolation."""
    return np.asarray(signal.resample_poly(samples, _OVERSAMPLING, 1), np.float32)


def _excerpt(smooth: Samples, speed: float, rng: np.random.Generator) -> Samples:
    places = _OVERSAMPLING * speed * np.arange(_LENGTH)
    whole = places.astype(int)
    part = (places - whole).astype(np.float32)
    whole += rng.integers(len(smooth) - whole[-1] - 1)
    return np.asarray(smooth[whole] * (1 - part) + smooth[whole + 1] * part)


def _brighter(smooth: Samples, rng: np.random.Generator) -> Samples:
    return np.asarray(signal.lfilter([1, -0.8], 1, _excerpt(smooth, 0.8, rng)))


def _muffled(samples: Samples, corner_hz: float) -> Samples:
    """An accelerometer's signal is far brighter than what a microphone hears."""
    return _unit(signal.lfilter([1], [1, -np.exp(-2 * np.pi * corner_hz / _RATE_HZ)], samples))


def _unit(samples: Samples) -> Samples:
    return np.asarray(samples / samples.std())


def _gain(mean_db: float, scatter_db: float, rng: np.random.Generator) -> float:
    return float(10 ** (rng.normal(mean_db, scatter_db) / 20))

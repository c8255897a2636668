"""Spares whole runs the arithmetic that an earlier test has done on the very same inputs.

Most tests of the pipeline change one thing in one small plant, and compare with a fresh run. Each
run still lists, reads, plans and writes. Only pure functions are remembered, by all their
arguments, so a wrong input still gives a wrong result. tests/flows compares with a run in other
processes, which remembers nothing.
"""

import pickle
from contextlib import contextmanager
from functools import partial
from hashlib import sha256

import pyarrow as pa
import pytest

from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.pipeline.step2_analyse import recording, sensor_rows
from acoustic_jobs.pipeline.step5_score import machine_batches

# With the module in which the pipeline looks each up.
PURE_FUNCTIONS = (
    (recording, "measure_speed"),
    (machine_batches, "score_machines"),
)
# Each test has its plant in another folder.
LOCATIONS = {"source", "archive", "lake", "report", "operating_log", "maintenance_log", "webhook"}

_results = {}


class ArgumentDigest(pickle.Pickler):
    """Equal for equal values, however a table is cut into chunks."""

    def __init__(self, arguments):
        self.digest = sha256()
        super().__init__(self)
        self.dump(arguments)

    def write(self, data):
        self.digest.update(data)

    def reducer_override(self, value):
        if isinstance(value, Fleet):
            return str, (repr(value.model_dump(exclude=LOCATIONS)),)
        if isinstance(value, pa.Table):
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, value.schema) as stream:
                stream.write(value.combine_chunks())
            return str, (sha256(sink.getvalue()).hexdigest(),)
        return NotImplemented


def _remembered(function, *arguments, **options):
    key = function, ArgumentDigest((arguments, options)).digest.digest()
    if key not in _results:
        _results[key] = pickle.dumps(function(*arguments, **options))
    return pickle.loads(_results[key])


def _remembered_sounds(analyse, sounds, settings):
    """Each by itself, since runs put them together in many ways."""
    keys = [(analyse, ArgumentDigest((sound, settings)).digest.digest()) for sound in sounds]
    new = {key: sound for key, sound in zip(keys, sounds, strict=True) if key not in _results}
    _results.update(zip(new, map(pickle.dumps, analyse([*new.values()], settings)), strict=True))
    return [pickle.loads(_results[key]) for key in keys]


@contextmanager
def remembering():
    with pytest.MonkeyPatch.context() as patch:
        for module, name in PURE_FUNCTIONS:
            patch.setattr(module, name, partial(_remembered, getattr(module, name)))
        analyse = partial(_remembered_sounds, sensor_rows.analyse_sounds)
        patch.setattr(sensor_rows, "analyse_sounds", analyse)
        yield

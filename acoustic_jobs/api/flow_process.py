"""The process in which api.runs has a flow run. Its arguments are the files of call and outcome."""

import pickle
import sys
from pathlib import Path

from acoustic_jobs.errors import RunError, SettingsError
from acoustic_jobs.execution.own_process import prepare_for_imports
from acoustic_jobs.flows.launch import launch


def main(call: Path, outcome: Path) -> None:
    name, fleet, parameters = pickle.loads(call.read_bytes())
    result: object
    try:
        result = launch(name, fleet, **parameters)
    except SettingsError as error:
        result = SettingsError(str(error))
    except (RunError, OSError) as error:
        result = RunError(str(error))
    except KeyboardInterrupt:
        return
    outcome.write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    prepare_for_imports()
    main(*map(Path, sys.argv[1:]))

"""How early faults are named, and how often healthy machines alarm, on simulated plants.

    python benchmarks/detection.py --folder /tmp/detection --seed 1 --healthy-months 100
    python benchmarks/detection.py --folder /tmp/detection --rescore

Each plant is written, analysed by `acoustic-jobs nightly`, and stripped of its audio. Its fleet
file, logs, truth and lake stay, so a changed rule can be rescored without simulating again.
"""

import argparse
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import detection_scenarios as scenarios
from detection_judging import Outcome, judge_plant
from detection_report import report

import acoustic_jobs
from acoustic_jobs.simulation.fleet_file import ARCHIVE
from acoustic_jobs.simulation.history import Machine
from acoustic_jobs.simulation.plant import Plant
from acoustic_jobs.simulation.plant_files import (
    FLEET_FILE,
    TRUTH_FILE,
    write_description,
    write_recordings,
)
from acoustic_jobs.simulation.truth import Truth

PLANT_MACHINE_DAYS = 1000  # about 6 GB of audio at a time
QUICK_SCENARIOS = (
    *("step-outer-race-impacts", "step-inner-race", "step-rolling-element", "step-cage"),
    *("step-imbalance", "step-misalignment", "step-looseness", "step-blade", "step-gear"),
    *("step-whistle", "creep-outer-race", "two-faults", "new-speed", "louder-hall", "mic-moved"),
    *("neighbour-bpfo-cycling", "fault-with-hammering", "fault-with-tach-dead", scenarios.HEALTHY),
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--folder", type=Path, required=True, help="where plants and their lakes are kept")
    add("--seed", type=int, default=0)
    add("--only", nargs="+", metavar="SCENARIO", help="names or patterns, such as 'step-*' healthy")
    add("--healthy-months", type=float, metavar="N", help="after learning (100; 3 with --quick)")
    add("--repeats", type=int, default=1, help="machines to each scenario and variant")
    add("--variants", type=int, choices=range(1, 5), help="to each scenario (4; 1 with --quick)")
    add("--per-day", type=int, default=Plant.recordings_per_day, help="recordings (%(default)s)")
    add("--seconds", type=float, default=Plant.duration_s, help="of a recording (%(default)s)")
    add("--sample-rate", type=int, default=Plant.sample_rate_hz, metavar="HZ", help="(%(default)s)")
    add("--quick", action="store_true", help="a sample of the scenarios")
    add("--workers", type=int, help="processes that simulate (default: one to a core)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--rescore", action="store_true", help="run backfill on the kept lakes, then judge")
    mode("--judge", action="store_true", help="only read the kept lakes")
    mode("--list", action="store_true", help="show what would be simulated")
    arguments = parser.parse_args()
    arguments.only = arguments.only or (QUICK_SCENARIOS if arguments.quick else ["*"])
    arguments.variants = arguments.variants or (1 if arguments.quick else 4)
    if arguments.healthy_months is None:
        arguments.healthy_months = 3 if arguments.quick else 100
    names = [scenarios.HEALTHY, *(scenario.name for scenario in scenarios.SCENARIOS)]
    for pattern in arguments.only:
        if not any(fnmatchcase(name, pattern) for name in names):
            parser.error(f"no scenario matches {pattern}. There are: {', '.join(names)}")
    kept = bool(kept_plants(arguments.folder))
    if (arguments.rescore or arguments.judge) and not kept:
        parser.error(f"{arguments.folder} holds no plant. Run without --rescore or --judge first.")
    if kept and not (arguments.rescore or arguments.judge or arguments.list):
        parser.error(f"{arguments.folder} holds plants. Use --rescore, --judge or another folder.")
    return arguments


def chosen(scenario: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(scenario, pattern) for pattern in patterns)


def machine_groups(arguments: argparse.Namespace) -> Iterator[tuple[int, list[Machine]]]:
    """Machines that must share a plant, with the days that they need."""
    picked = [each for each in scenarios.SCENARIOS if chosen(each.name, arguments.only)]
    for turn, scenario in enumerate(picked):
        variants = scenarios.variants_of(scenario)
        # When only some variants run, they take turns from one scenario to the next.
        for offset in range(min(arguments.variants, len(variants))):
            variant = variants[(turn + offset) % len(variants)]
            for number in range(1, arguments.repeats + 1):
                group = scenarios.scenario_machines(arguments.seed, scenario, variant, number)
                yield scenario.days, group
    if chosen(scenarios.HEALTHY, arguments.only):
        for group in scenarios.healthy_machines(arguments.seed, arguments.healthy_months):
            yield scenarios.LONG_DAYS, group


def plan_plants(arguments: argparse.Namespace) -> list[Plant]:
    plants: list[Plant] = []
    new_plant = partial(
        Plant,
        seed=arguments.seed,
        recordings_per_day=arguments.per_day,
        duration_s=arguments.seconds,
        sample_rate_hz=arguments.sample_rate,
    )
    for days, group in sorted(machine_groups(arguments), key=lambda pair: pair[0]):
        machines = tuple(group)
        last = plants[-1] if plants else None
        if (
            last
            and last.days == days
            and len(last.machines + machines) * days <= PLANT_MACHINE_DAYS
        ):
            machines = plants.pop().machines + machines
        plants.append(new_plant(machines, days))
    return plants


def simulate(plant: Plant, folder: Path, workers: int | None) -> None:
    try:
        with ProcessPoolExecutor(workers) as pool:
            list(pool.map(partial(write_recordings, plant, folder), plant.machines))
        write_description(plant, folder, plant.days)
        run(folder, "nightly", "--through", f"{plant.time_of(plant.days - 1):%Y-%m-%d}")
    finally:
        shutil.rmtree(folder / ARCHIVE, ignore_errors=True)


def run(folder: Path, command: str, *options: str) -> None:
    program, log = Path(sysconfig.get_path("scripts"), "acoustic-jobs"), folder / f"{command}.log"
    with log.open("wb") as output:
        call = [str(program), command, "--fleet", str(folder / FLEET_FILE), *options]
        if subprocess.run(call, stdout=output, stderr=output, check=False).returncode:
            sys.exit(f"acoustic-jobs {command} failed; see {log}")


def kept_plants(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob(f"plant-*/{TRUTH_FILE}"))


def judge(folder: Path, arguments: argparse.Namespace) -> list[Outcome]:
    truth = Truth.model_validate_json((folder / TRUTH_FILE).read_bytes())
    names = {name for name in truth.machines if chosen(scenarios.scenario_of(name), arguments.only)}
    if not names:
        return []
    if arguments.rescore:
        print(f"{folder.name}: rescoring", file=sys.stderr)
        run(folder, "backfill")
    with acoustic_jobs.connect(folder / FLEET_FILE) as connection:
        return [outcome for outcome in judge_plant(connection, truth) if outcome.machine in names]


def main() -> None:
    arguments = parse_arguments()
    plants = [] if arguments.rescore or arguments.judge else plan_plants(arguments)
    for number, plant in enumerate(plants, start=1):
        recordings = sum(len(plant.recording_times(machine)) for machine in plant.machines)
        size = f"{len(plant.machines)} machines, {plant.days} days, {recordings} recordings"
        print(f"plant {number} of {len(plants)}: {size}", file=sys.stderr)
        if arguments.list:
            print(*(machine.name for machine in plant.machines), sep="\n")
        else:
            simulate(plant, arguments.folder / f"plant-{number:03}", arguments.workers)
    if not arguments.list:
        folders = kept_plants(arguments.folder)
        print(report([outcome for folder in folders for outcome in judge(folder, arguments)]))


if __name__ == "__main__":
    main()

"""The default model against the autoencoder: DCASE's official score on sets of each kind.

python benchmarks/model_choice.py [--machines 10] [--seed 100] [--data DIR] [--recorded DIR]

Simulated sets always run. Where `--data` holds the recordings, so do sets mixed from real sound,
and real rigs against plain Mahalanobis distance.
`--recorded` adds a folder in DCASE's layout: use it to confirm a choice, never to make one.
"""

import argparse
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from recorded_sets import FOLDS, RecordedSet, mix_sets
from rig_sets import CLIPS_S, RIGS, TRAINING_TAKES, cut_clips, mahalanobis_distance
from simulated_sets import FAULTS, simulate_machine
from threadpoolctl import threadpool_limits

from acoustic_jobs.commands.common.output import print_table
from acoustic_jobs.evaluation.clip_folders import find_sections
from acoustic_jobs.evaluation.clip_names import label_sections
from acoustic_jobs.evaluation.clip_scoring import score_section
from acoustic_jobs.evaluation.metrics import Evaluation, LabelledScores, evaluate_scores
from acoustic_jobs.scoring.model.choices import ModelName, train_model

_DATA = Path(__file__).parents[2] / "shared" / "data"


def simulated_rows(seeds: range) -> list[list[str]]:
    scores: dict[tuple[str, ModelName], dict[str, LabelledScores]] = defaultdict(dict)
    training_s = defaultdict(list)
    for seed in seeds:
        machine = simulate_machine(seed)
        for name in ModelName:
            started = time.process_time()
            model = train_model(name, machine.training)
            training_s[name].append(time.process_time() - started)
            for kind, faulty in machine.faulty.items():
                scores[kind, name][str(seed)] = LabelledScores(
                    scores=model.score(np.vstack([machine.normal, faulty])),
                    anomalous=np.repeat([False, True], len(faulty)),
                    in_target=np.tile(machine.in_target, 2),
                )
    rows = [
        [kind, *(_shown(evaluate_scores(scores[kind, name])) for name in ModelName)]
        for kind in FAULTS
    ]
    return [*rows, ["training, s", *(f"{np.median(training_s[name]):.3f}" for name in ModelName)]]


def mixed_rows(data: Path, seed: int, models: list[ModelName]) -> list[list[str]]:
    scores: dict[str, dict[ModelName, dict[str, LabelledScores]]] = {}
    for number, mixed in enumerate(mix_sets(data, seed)):
        by_model = scores.setdefault(mixed.kind, defaultdict(dict))
        for name in models:
            by_model[name][str(number)] = _score_by_fold(mixed, name)
    return [
        [kind, *(_shown(evaluate_scores(own[name])) if name in own else "" for name in ModelName)]
        for kind, own in scores.items()
    ]


def _score_by_fold(mixed: RecordedSet, name: ModelName) -> LabelledScores:
    clips, folds = np.vstack([mixed.normal, mixed.faulty]), np.tile(mixed.folds, 2)
    scores = np.empty(len(clips))
    for fold in range(FOLDS):
        model = train_model(name, mixed.training[np.arange(len(mixed.training)) % FOLDS != fold])
        scores[folds == fold] = model.score(clips[folds == fold])
    anomalous = np.repeat([False, True], len(mixed.faulty))
    return LabelledScores(scores=scores, anomalous=anomalous, in_target=np.tile(mixed.in_target, 2))


def rig_rows(data: Path) -> list[list[str]]:
    """AUC of the changed takes against the healthy ones that follow the training takes."""
    rows = []
    for rig, clip_s in product(RIGS, CLIPS_S):
        healthy, changed = (
            cut_clips(data / "rigs", rig, kind, clip_s) for kind in ("healthy", "changed")
        )
        for count in TRAINING_TAKES:
            training, normal = healthy[healthy.takes < count], healthy[healthy.takes >= count]
            models = [train_model(name, training.features) for name in ModelName]
            pairs = [[model.score(own.features) for own in (normal, changed)] for model in models]
            pairs.append([mahalanobis_distance(training, own) for own in (normal, changed)])
            aucs = (np.mean(high[:, None] > low) for low, high in pairs)
            rows.append([f"{rig}, {clip_s} s, {count} takes", *(f"{auc:.3f}" for auc in aucs)])
    return rows


def recorded_rows(folder: Path) -> list[list[str]]:
    official, whole_s = [], []
    for name in ModelName:
        started = time.process_time()
        sections = [score_section(section, name) for section in find_sections(folder)]
        whole_s.append(f"{time.process_time() - started:.2f}")
        official.append(_shown(evaluate_scores(label_sections(sections))))
    return [[folder.name, *official], ["reading, training and scoring it, s", *whole_s]]


def _shown(evaluation: Evaluation) -> str:
    score = evaluation.official_score
    return f"{score.value:.3f} ({score.low:.2f}-{score.high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=10)
    parser.add_argument("--seed", type=int, default=100, help="the model was chosen on 0 to 9")
    parser.add_argument("--data", type=Path, default=_DATA, help="the public recordings")
    parser.add_argument("--both", action="store_true", help="the autoencoder on mixed sets: slow")
    parser.add_argument("--recorded", type=Path, help="a DCASE-layout folder")
    options = parser.parse_args()
    with threadpool_limits(1):
        rows = simulated_rows(range(options.seed, options.seed + options.machines))
        if options.data.is_dir():
            models = list(ModelName) if options.both else [ModelName.NEIGHBOURS]
            rows += mixed_rows(options.data, options.seed, models)
        if options.recorded:
            rows += recorded_rows(options.recorded)
        print_table(["set", *ModelName], rows)
        if options.data.is_dir():
            print()
            print_table(["rig", *ModelName, "Mahalanobis"], rig_rows(options.data))


if __name__ == "__main__":
    main()

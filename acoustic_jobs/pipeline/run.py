"""One run of nightly or backfill, step by step. Flows call the steps; so can any Python code."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from functools import partial

from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.edition import Edition
from acoustic_jobs.lake.ledger_tables import NOTICES, RUNS
from acoustic_jobs.lake.writer import Lake, writing
from acoustic_jobs.pipeline.band_files import write_band_files
from acoustic_jobs.pipeline.judging import judge
from acoustic_jobs.pipeline.labelling import LabelJob, Labelled, label_machines
from acoustic_jobs.pipeline.ledger import with_rejections
from acoustic_jobs.pipeline.notices import post_notices, take_notice
from acoustic_jobs.pipeline.progress import progress_bar
from acoustic_jobs.pipeline.reading import read_recordings
from acoustic_jobs.pipeline.reporting import get_ready_to_report, refresh_report, write_report
from acoustic_jobs.pipeline.summary import Summary
from acoustic_jobs.pipeline.survey import MachineWork, Request, Survey, check_request
from acoustic_jobs.pipeline.warm_up import rehearse_analysis, rehearse_bands
from acoustic_jobs.pipeline.workers import Failure, Job, Workers, guarded, pack, run_packs
from acoustic_jobs.scoring.tables import ALARMS

# With nothing new, a worklist this fresh stands, so that a second run changes no data.
_FRESH = timedelta(hours=1)
# Packs are weighed in observation rows. A machine or a file costs this many more.
_OVERHEAD_ROWS = 250
_MOST_ROWS_TO_LABEL = 4000
_MOST_ROWS_TO_MEASURE = 4000
# Each round tries one more of the files that claim one start.
_MOST_READING_ROUNDS = 20


class Run:
    """Making one surveys the work, and has the workers get ready if there is any."""

    def __init__(self, fleet: Fleet, lake: Lake, request: Request, workers: Workers) -> None:
        self._fleet, self._lake, self._request, self._workers = fleet, lake, request, workers
        self.summary = Summary(request.command)
        with self.summary.timing("listing"):
            self._survey = Survey(fleet, lake, request, self.summary)
        self.summary.through = self._survey.through
        self._work = self._survey.work
        self._labelled: dict[str, Labelled] = {}
        self._is_judged = False
        if self._work:
            workers.start(self._rehearsals())

    def mark_started(self) -> None:
        """Counts all time so far but the listing's as start-up."""
        elapsed = datetime.now(UTC) - self.summary.started_at
        self.summary.seconds["start-up"] = elapsed.total_seconds() - self.summary.seconds["listing"]

    def steps(self) -> list[Callable[[], None]]:
        on_workers = [self.analyse, self.measure_bands, self.score] if self._work else []
        return [*on_workers, self.judge, self.report]

    def analyse(self) -> None:
        with self.summary.timing("start-up"):
            self._workers.wait_until_ready()
        waiting = list(self._work)
        for _ in range(_MOST_READING_ROUNDS):
            self._read({name: self._work[name] for name in waiting})
            if not (waiting := [name for name in waiting if self._plan_again(name)]):
                return
        for name in waiting:
            self._work[name].inputs["listing"] = None
            self.summary.troubles.append(f"{name}: more duplicates wait. The next run tries them.")

    def _plan_again(self, name: str) -> bool:
        has_more = name in self._work and guarded(self._survey.plan_again, self._work[name])
        if isinstance(has_more, Failure):
            self._give_up(name, has_more)
            return False
        return has_more

    def _read(self, works: dict[str, MachineWork]) -> None:
        plans = [work.plan for work in works.values() if work.plan]
        total = sum(1 for plan in plans for _ in plan.readings())
        with self.summary.timing("analysis"), progress_bar("Analysing", total) as advance:
            failed = read_recordings(
                self._fleet, self._lake, self._workers, works, self.summary, advance
            )
        for name, failure in failed.items():
            self._give_up(name, failure)

    def measure_bands(self) -> None:
        with self.summary.timing("bands"):
            self._label()
            jobs = [job for labelled in self._labelled.values() for job in labelled.band_jobs]
            packs = self._pack(jobs, lambda job: job.rows, _MOST_ROWS_TO_MEASURE)
            write = partial(write_band_files, self._lake)
            with progress_bar("Measuring bands", sum(job.rows for job in jobs)) as advance:
                for job, versions in run_packs(self._workers, write, packs):
                    advance(job.rows)
                    if isinstance(versions, Failure):
                        self._give_up(job.machine.name, versions)
                    elif labelled := self._labelled.get(job.machine.name):
                        labelled.edition.adopt(versions)

    def score(self) -> None:
        from acoustic_jobs.pipeline.rescoring import MOST_ROWS_AT_ONCE, ScoreJob, score_and_publish

        with self.summary.timing("scoring"):
            jobs = [
                ScoreJob(self._alone(name), each.edition, each.inputs, each.since, each.day_rows)
                for name, each in sorted(self._labelled.items())
            ]
            jobs.sort(key=lambda job: job.since or date.max)
            packs = self._pack(jobs, lambda job: job.rows, MOST_ROWS_AT_ONCE)
            score = partial(score_and_publish, self._lake)
            meanwhile = get_ready_to_report if self._request.with_report else None
            with progress_bar("Scoring", len(jobs)) as advance:
                for job, result in run_packs(self._workers, score, packs, meanwhile):
                    advance(1)
                    if isinstance(result, Failure):
                        self._give_up(job.name, result)
                    else:
                        self.summary.machines_rescored += job.since is not None

    def judge(self) -> None:
        with self.summary.timing("judging"):
            self._settle_retired()
            if isinstance(result := guarded(self._judge, self._survey.fleet_edition), Failure):
                self.summary.troubles.append(f"The worklist was not updated: {result.message}")
                return
            self._is_judged = True
            if self._fleet.webhook:
                post_notices(self._survey.fleet_edition, self._fleet.webhook, self.summary)

    def _judge(self, edition: Edition) -> None:
        fleet, request = self._fleet, self._request
        own_tables = {ALARMS: None, NOTICES: None, RUNS: self.summary.started_at.date()}
        manifests, _ = self._lake.store.together(
            partial(self._lake.manifests, [*self._survey.stored, *fleet.machines]),
            partial(edition.fetch_ahead, own_tables),
        )
        inputs = judge(
            fleet,
            edition,
            manifests,
            self._survey.through,
            leeway=timedelta(0) if request.through else _FRESH,
            force=bool(request.rebuild),
        )
        take_notice(edition, fleet.webhook, self.summary, backfill=not request.is_nightly)
        edition.publish(inputs)

    def report(self) -> None:
        """Refreshes the HTML report if the worklist has changed, and leaves the run's summary."""
        survey, edition = self._survey, self._survey.fleet_edition
        inputs = dict(edition.inputs)
        shown = [inputs.get("judged"), inputs.get("through"), self._fleet.report]
        if not self._is_judged:
            inputs["judged"] = None
        elif inputs.get("reported") != shown:
            write = write_report if self._request.with_report else refresh_report
            workers = self._workers if self._work else None
            with self.summary.timing("report"):
                written = guarded(partial(write, workers=workers), self._fleet)
            if isinstance(written, Failure):
                self.summary.troubles.append(f"The report was not written: {written.message}")
            elif written:
                self.summary.report, inputs["reported"] = written, shown
        self._workers.dismiss()
        # Until every machine has a log file's rows, it counts as unread.
        if not (survey.failed or self._request.machines):
            inputs["logs"] = survey.logs.state
        edition.append(RUNS, self.summary.as_row())
        edition.publish(inputs)

    def _settle_retired(self) -> None:
        """No run will finish a machine that has left the fleet file, and readers would wait for
        ever. Its files are published as they are, to be rebuilt if it returns.
        """
        for name in filter(self._survey.interrupted, self._survey.retired):
            edition = Edition(self._lake, name)
            edition.publish({**edition.inputs, "bands": None, "listing": None})
            self.summary.warnings.append(
                f"{name} left the fleet file after a run was cut short, so its scores may not "
                "match its bands. To mend that, put it back for one run."
            )

    def _label(self) -> None:
        jobs = [self._label_job(work) for work in self._work.values()]
        packs = self._pack(jobs, lambda job: len(job.handled), _MOST_ROWS_TO_LABEL)
        for job, result in run_packs(self._workers, partial(label_machines, self._lake), packs):
            if isinstance(result, Failure):
                self._give_up(job.machine.name, result)
            else:
                self._labelled[job.machine.name] = result
                self.summary.files.add(result.counts)

    def _label_job(self, work: MachineWork) -> LabelJob:
        return LabelJob(
            work.machine,
            self._fleet.timezone,
            work.edition,
            work.inputs,
            work.logs,
            ledger=with_rejections(work.plan.ledger, work.rejections) if work.plan else None,
            handled=work.handled,
            forced=self._request.rebuild,
        )

    def _pack(self, jobs: list[Job], rows: Callable[[Job], int], most: int) -> list[list[Job]]:
        return pack(
            jobs, lambda job: rows(job) + _OVERHEAD_ROWS, most=most, workers=self._workers.count
        )

    def _alone(self, name: str) -> Fleet:
        """The settings that a worker needs to score one machine."""
        machines = {name: self._fleet.machines[name]}
        return self._fleet.model_copy(update={"machines": machines, "webhook": None})

    def _give_up(self, name: str, failure: Failure) -> None:
        if name not in self._survey.failed:
            self.summary.troubles.append(f"{name}: {failure.message}")
        self._survey.failed.add(name)
        self._work.pop(name, None)
        self._labelled.pop(name, None)

    def _rehearsals(self) -> list[Callable[[], None]]:
        kinds = {
            work.machine.tach and frozenset(work.machine.tach.model_fields_set): work.machine
            for work in self._work.values()
            if work.plan and next(work.plan.readings(), None)
        }
        bands = partial(rehearse_bands, next(iter(self._work.values())).machine)
        if not kinds:
            return [bands]
        return [
            partial(rehearse_analysis, [*kinds.values()], self._fleet.required("archive")),
            bands,
        ]


@contextmanager
def open_run(
    fleet: Fleet,
    request: Request,
    workers: Workers,
    prepare: Callable[[Lake], None] | None = None,
) -> Iterator[Run]:
    """Holds the lake's lease. `prepare` may write to the lake before the work is surveyed."""
    check_request(fleet, request)
    with writing(fleet.required("lake"), request.command) as lake, closing(workers):
        if prepare:
            prepare(lake)
        yield Run(fleet, lake, request, workers)


def run_plainly(fleet: Fleet, request: Request, workers: Workers | None = None) -> Summary:
    """Without Prefect, and by default in this process."""
    with open_run(fleet, request, workers or Workers()) as run:
        for step in run.steps():
            step()
    return run.summary

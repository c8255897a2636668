"""Takes stock of the lake: each manifest, against the files that are there."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from acoustic_jobs.execution.shelf import Packed, Shelf
from acoustic_jobs.execution.workers import Workers, run_all
from acoustic_jobs.fleet.settings import Fleet
from acoustic_jobs.lake.manifest import Inputs, Manifest
from acoustic_jobs.lake.paths import machine_folder, path_period
from acoustic_jobs.lake.tables.bookkeeping import LEDGER, SPECTRA_INDEX
from acoustic_jobs.lake.versions import version_size
from acoustic_jobs.lake.writer import Inventory, Lake
from acoustic_jobs.pipeline.step1_plan.lost_files import lost_paths
from acoustic_jobs.query.definitions.catalog import TABLES

MACHINES_AT_ONCE = 64
# For more, starting the workers takes less time than they save.
MOST_MACHINES_WITHOUT_WORKERS = 256
_INDEX_ROW_BYTES = 50

# A manifest, and the files that do not match it.
Holding = tuple[Manifest, set[str]]
WorkersFor = Callable[[bool], Workers]


class Stock(NamedTuple):
    """What the client keeps of one machine's holding. `inputs` has only a few of the manifest's."""

    is_stored: bool = False
    is_pending: bool = False
    has_mismatched: bool = False
    has_lost: bool = False
    had_recordings: bool = False
    inputs: Inputs = Inputs()
    size_bytes: int = 0
    # About how many observations it has in all, and in its latest month.
    rows: int = 0
    latest_rows: int = 0


class Stocktaking:
    """`machines` has those of the lake and of the fleet file. Their holdings lie on the `shelf`."""

    def __init__(self, fleet: Fleet, lake: Lake, workers_for: WorkersFor) -> None:
        self.machines: dict[str, Stock] = {}
        self.shelf: Shelf[Holding] = Shelf()
        if len(fleet.machines) <= MACHINES_AT_ONCE:
            inventory = lake.inventory()
            names = {*fleet.machines, *filter(None, inventory.manifests)}
            self._keep(_summarised(inventory, sorted(names)))
        else:
            inventory = lake.own_inventory([n for n, each in TABLES.items() if not each.partitions])
            for batch in _in_batches(fleet, lake, workers_for):
                self._keep(batch)
        self.own: Holding = inventory.manifests[None], inventory.mismatched.get(None, set())

    def holding(self, name: str) -> Packed[Holding]:
        return self.shelf.get(name)[0]

    def _keep(self, batch: list[tuple[str, Stock, Packed[Holding]]]) -> None:
        self.machines |= {name: stock for name, stock, _ in batch}
        self.shelf.add((name, holding) for name, _, holding in batch)


def _in_batches(
    fleet: Fleet, lake: Lake, workers_for: WorkersFor
) -> Iterator[list[tuple[str, Stock, Packed[Holding]]]]:
    stored, present = lake.store.together(lake.machines, lake.store.names)
    names = sorted({*fleet.machines, *stored}, key=lambda name: f"{machine_folder(name)}/")
    tables = [name for name in present if name in TABLES and TABLES[name].partitions]
    batches = (names[at : at + MACHINES_AT_ONCE] for at in range(0, len(names), MACHINES_AT_ONCE))
    workers = workers_for(len(names) > MOST_MACHINES_WITHOUT_WORKERS)
    for _, result in run_all(workers, partial(_take_stock, lake, tables), batches):
        yield result


def _take_stock(
    lake: Lake, tables: list[str], names: list[str]
) -> list[tuple[str, Stock, Packed[Holding]]]:
    return _summarised(lake.inventory_of(names, tables), names)


def _summarised(inventory: Inventory, names: list[str]) -> list[tuple[str, Stock, Packed[Holding]]]:
    batch = []
    for name in names:
        manifest = inventory.manifests.get(name) or Manifest(name)
        mismatched = inventory.mismatched.get(name, set())
        holding: Packed[Holding] = Packed.of((manifest, mismatched))
        index = manifest.versions(SPECTRA_INDEX.name)
        rows = [
            version_size(index[at]) // _INDEX_ROW_BYTES for at in sorted(index, key=path_period)
        ]
        inputs = manifest.inputs
        stock = Stock(
            is_stored=name in inventory.manifests,
            is_pending=bool(manifest.pending),
            has_mismatched=bool(mismatched),
            has_lost=bool(lost_paths(manifest, mismatched)),
            had_recordings=bool(manifest.versions(LEDGER.name)),
            inputs=Inputs(
                bands=inputs.get("bands"),
                look_from=inputs.get("look_from"),
                looked_with=inputs.get("looked_with", ""),
                untold=inputs.get("untold", {}),
            ),
            size_bytes=holding.size_bytes,
            rows=sum(rows),
            latest_rows=sum(rows[-1:]),
        )
        batch.append((name, stock, holding))
    return batch

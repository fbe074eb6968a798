"""A data file scored block by block."""

import sys
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from calmport.tables.batch import Batch, describe_unfamiliar
from calmport_cli.messages import note
from calmport_cli.results import Results
from calmport_cli.tables.cells import Column
from calmport_cli.tables.for_model import ModelReader


class ScoredTables:
    """Iterate for the output: the kept columns, then the results, in the rows' own order."""

    def __init__(self, reader: ModelReader, results: Results, keep: Sequence[str]) -> None:
        self.reader, self.results, self.keep = reader, results, keep
        self.unfamiliar: Counter[Any] = Counter()
        self.renamed: dict[str, str] = {}

    def __iter__(self) -> Iterator[pa.Table]:
        # One block is scored while the next is read and the one before is written.
        with ThreadPoolExecutor(1) as scorer:
            pending: list[Future[pa.Table]] = []
            for block in self.reader.table:
                self.reader.settle(block)
                inputs = self.reader.inputs(block)
                batch = self.results.model.read(inputs)
                self.unfamiliar.update(batch.unfamiliar())
                pending.append(scorer.submit(self._scored, block.pick(self.keep), inputs, batch))
                if len(pending) > 1:
                    yield pending.pop(0).result()
            yield pending[0].result()
        if block.ends_in_totals():
            note(
                f"The last row of {block.source} seems to hold totals. It was scored like the rest."
            )

    def _scored(self, kept: dict[str, Column], inputs: pa.Table, batch: Batch) -> pa.Table:
        columns = self.results.columns(inputs, batch)
        copied = {self._name(name, kept, columns): kept[name].cells for name in kept}
        return pa.table(copied | columns)

    def print_notes(self) -> None:
        for old, new in self.renamed.items():
            note(f"Kept column {old!r} as {new!r}, since a result has its name.")
        for line in describe_unfamiliar(self.unfamiliar):
            note(line)

    def _name(self, own: str, kept: Container[str], results: Container[str]) -> str:
        name = own
        while name in results or (name != own and name in kept):
            name = self.renamed[own] = f"input_{name}"
        return name


def with_progress(tables: Iterable[pa.Table], shown: bool) -> Iterator[pa.Table]:
    """Count rows on standard error, if that is a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield from tables
        return
    from tqdm import tqdm

    with tqdm(desc="Scoring", unit=" rows", unit_scale=True, leave=False) as bar:
        for table in tables:
            yield table
            bar.update(len(table))

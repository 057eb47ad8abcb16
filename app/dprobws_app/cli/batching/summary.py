"""What a batch tells its user: a line for each image as it ends, and a table of them all."""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from tqdm import tqdm

from dprobws.io import provenance
from dprobws.io.atomic import Transaction, check_output
from dprobws.io.tables.spreadsheet import write_csv
from dprobws.result import METHOD_TITLES
from dprobws_app.cli.batching.job import SCORE_NAMES, SUMMARY_NAME, Outcome
from dprobws_app.cli.batching.pairing import Listing
from dprobws_app.cli.terminal import one_line, print_note

_HEADER = re.compile(
    rf"\ufeff?image,status,method,labels,seconds,({','.join(SCORE_NAMES)},)?output,error\n"
)


class SummaryTable:
    """A table in the way is refused on creation, before any work."""

    def __init__(self, folder: Path, listing: Listing, follows_old_journal: bool) -> None:
        self._path, self._follows_old_journal = folder / SUMMARY_NAME, follows_old_journal
        self._check_path()
        self._sources = {pairing.name: pairing.files.source for pairing in listing.pairings}
        self._without_project = listing.without_project
        self.outcomes: dict[str, Outcome] = {}
        for note in listing.notes:
            print_note(note)
        self._bar = tqdm(total=len(self._sources), unit="image", leave=False, disable=None)

    def add(self, name: str, outcome: Outcome) -> None:
        self.outcomes[name] = outcome
        self._bar.update()
        if outcome.note:
            tqdm.write(one_line(f"note: {self._sources[name]}: {outcome.note}"), sys.stderr)
        if outcome.error:
            tqdm.write(one_line(outcome.error), sys.stderr)
        elif outcome.status == "done":
            tqdm.write(f"[{len(self.outcomes)}/{len(self._sources)}] {self._sources[name].name}")
            sys.stdout.flush()

    def finish(self) -> bool:
        """Write the table and print the totals. True if something was done and nothing failed."""
        self._bar.close()
        rows = self._rows()
        ious = defaultdict(list)
        for row in rows:
            if "iou" in row:
                ious[row["method"]].append(row["iou"])
        scores = SCORE_NAMES if ious else ()
        header = ("image", "status", "method", "labels", "seconds", *scores, "output", "error")
        self._check_path()
        with Transaction() as transaction, transaction.create(self._path, SUMMARY_NAME) as file:
            write_csv(file, header, (map(row.get, header) for row in rows))

        for method, values in ious.items():
            title = METHOD_TITLES[method]
            print(f"{title}: mean IoU {fmean(values):.3f} over {len(values)} scored")
        counts = Counter(outcome.status for outcome in self.outcomes.values())
        totals = f"{counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed"
        if idle := counts["no work"] + self._without_project:
            totals += f", {idle} with no work"
        print(f"{totals}: see {self._path}")
        return bool(counts["done"] + counts["skipped"]) and not counts["failed"]

    def _rows(self) -> list[dict[str, Any]]:
        """One for each image and method."""
        rows: list[dict[str, Any]] = []
        for name, source in self._sources.items():
            outcome = self.outcomes[name]
            shared = {"image": source.name, "status": outcome.status, "error": outcome.error}
            rows += [shared | row for row in outcome.rows or [{}]]
        for row in rows:
            if row.get("output"):
                row["output"] = str(Path(row["output"]).relative_to(self._path.parent))
        return rows

    def _check_path(self) -> None:
        check_output(self._path, derived=not (self._follows_old_journal and self._is_old_table()))

    def _is_old_table(self) -> bool:
        """Old versions did not mark the table, so only its header tells."""
        if not self._path.is_file() or provenance.record_path(self._path).exists():
            return False
        with self._path.open(encoding="utf-8", errors="replace") as file:
            return bool(_HEADER.fullmatch(file.readline(200)))

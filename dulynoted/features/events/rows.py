"""Picks the rows of a rollup that a selection matches, or says why that cannot be known."""

from collections.abc import Iterable

from dulynoted.core.errors import ResolutionError, shown
from dulynoted.features.events.metric import Head
from dulynoted.features.events.pages import Record
from dulynoted.features.events.rollups import Rollup, gone, later_start
from dulynoted.features.events.selection import Selection
from dulynoted.features.events.summaries import Summary


class Row(Record):
    """Stands for every event of a bucket with this context and these labels."""

    number: int


class Rows:
    def __init__(
        self, selection: Selection, head: Head, rollup: Rollup, *, by_header: bool = False
    ) -> None:
        """With *by_header*, the question needs only the bucket's count, which makes one row."""
        self.summary = Summary([()], [rollup.events], {}) if by_header else rollup.summary()
        self._selection = selection
        self._head = head
        self._rollup = rollup

    def matching(self, labels: Iterable[str] = (), depth: int = 0) -> list[Row]:
        """Return the selected rows, with these *labels* and contexts known to *depth* parts."""
        selection, summary = self._selection, self.summary
        if summary.depth is not None and summary.depth < max(depth, len(selection.context)):
            above = selection.context[: summary.depth]
            cut = (context for context in summary.contexts if len(context) == summary.depth)
            if any(context[: len(above)] == above for context in cut):
                raise self.refusal(f"tell contexts apart below depth {summary.depth}", "keep_depth")
        rows = selection.in_context(
            [
                Row(self._rollup.start, 0, context, {}, n)
                for n, context in enumerate(summary.contexts)
            ]
        )
        self._label(rows, selection.fields)
        rows = selection.matching(rows)
        self._label(rows, labels)
        return rows

    def _label(self, rows: list[Row], fields: Iterable[str]) -> None:
        for field in fields if rows else ():
            if field in self.summary.dropped:
                raise self.refusal(f"filter or group by {shown(field)}", "keep_fields")
            if column := self.summary.labels.get(field):
                for row in rows:
                    row.meta[field] = column[row.number]

    def refusal(self, what: str, option: str) -> ResolutionError:
        later = later_start(self._selection, self._head)
        remedy = f"That detail was not kept ({option} decides), so {later}."
        return gone(self._selection, self._rollup, what, remedy)

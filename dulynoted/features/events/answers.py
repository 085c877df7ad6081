"""Fills a tally from both raw events and rollups, with each event counted in exactly one."""

from collections.abc import Callable
from typing import Any, TypeVar

from dulynoted.features.events.index import count_between, count_children
from dulynoted.features.events.metric import Head
from dulynoted.features.events.rollups import Rollup, RollupCursor, check_unchanged, steadily
from dulynoted.features.events.rows import Rows
from dulynoted.features.events.scans import fold_records
from dulynoted.features.events.selection import Selection
from dulynoted.features.events.tallies import CountTally, Tally
from dulynoted.transport.calls import Op

M = TypeVar("M")

BucketCheck = Callable[[Rollup, Head], None]
"""Raises if a rollup with selected events in it is too coarse for the question."""


def answer(
    selection: Selection, new_tally: Callable[[], Tally[M]], check: BucketCheck | None = None
) -> Op[dict[Any, M]]:
    def read() -> Op[dict[Any, M]]:
        tally = new_tally()
        head = yield from _add_raw(selection, tally)
        yield from _add_rollups(selection, tally, head, check)
        return tally.groups()

    return steadily(selection, read)


def _add_raw(selection: Selection, tally: Tally[Any]) -> Op[Head]:
    grouping = tally.grouping
    if isinstance(tally, CountTally) and not (grouping.fields or selection.where):
        # The index alone has these answers.
        if not grouping.depth:
            head, counts = yield from count_between(selection, grouping.edges or selection.span)
            tally.counts.update(dict(enumerate(counts, 1)) if grouping.edges else {None: counts[0]})
            return head
        head, children = yield from count_children(selection)
        if children is not None:
            tally.counts.update(children)
            return head
    return (
        yield from fold_records(
            selection, tally.fields, tally.add_records, with_context=bool(grouping.depth)
        )
    )


def _add_rollups(
    selection: Selection, tally: Tally[Any], head: Head, check: BucketCheck | None
) -> Op[None]:
    grouping = tally.grouping
    is_filtered = selection.context or selection.where
    by_header = isinstance(tally, CountTally) and not (
        is_filtered or tally.fields or grouping.depth
    )
    cursor = RollupCursor(selection, whole=not by_header, by_start=not check)
    while not cursor.done:
        rollups = yield from cursor.read()
        check_unchanged(head, cursor.head)
        for rollup in rollups:
            source = Rows(selection, head, rollup, by_header=by_header)
            if rows := source.matching(grouping.fields, grouping.depth):
                if check:
                    check(rollup, head)
                # A range that cuts a bucket counts it by its start.
                if rollup.start >= selection.span.start:
                    tally.add_rows(source, rows)

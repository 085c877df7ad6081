"""The exports that `Chart` and `Charts` share."""

from abc import ABC, abstractmethod
from typing import Any

from dulynoted.formats.tables import Table


class Exports(ABC):
    @abstractmethod
    def _table(self) -> Table: ...

    def to_csv(self) -> str:
        """Return a row for each bucket and a column for each series. No cell runs as a formula.

        >>> _ = dn.track("orders", generated_at="2025-03-01")
        >>> print(dn.chart("orders", step="day").to_csv(), end="")
        time,count
        2025-03-01T00:00:00+00:00,1
        """
        return self._table().csv()

    def to_json(self) -> str:
        """Return an object with `title`, `label`, `estimated`, and `points` of `time` and `value`.

        `Charts` has `by`, and `series` that each have their `group` and `points`.
        """
        return self._table().json()

    def to_chartjs(self) -> dict[str, Any]:
        """Return the configuration for Chart.js's `new Chart(canvas, configuration)`."""
        return self._table().chartjs()

    def to_pandas(self) -> Any:
        """Return a `Series` indexed by time in the chart's zone; for `Charts`, a `DataFrame`."""
        return self._table().pandas()

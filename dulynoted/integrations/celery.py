"""Tracks Celery's tasks."""

from time import perf_counter
from typing import Any
from weakref import WeakValueDictionary

from celery import signals
from celery.exceptions import Retry, TimeLimitExceeded, WorkerLostError

from dulynoted.integrations.jobs import Jobs, Outcome
from dulynoted.integrations.recorder import AnyClient, ms_since

_OUTCOMES: dict[str | None, Outcome] = {
    "SUCCESS": "succeeded",
    "FAILURE": "failed",
    "RETRY": "retried",
    "IGNORED": "ignored",
    "REJECTED": "rejected",
}


def track_tasks(app: Any, client: AnyClient | None = None, *, metric: str = "jobs") -> None:
    """Track each run of *app*'s tasks, under its name: queue, outcome, retries and duration."""
    tasks = _Tasks(app, Jobs(client, metric))
    for signal, receiver in (
        (signals.worker_init, tasks.worker_starts),
        (signals.worker_shutdown, tasks.worker_ends),
        (signals.worker_process_shutdown, tasks.child_ends),
        (signals.task_received, tasks.is_received),
        (signals.task_prerun, tasks.starts),
        (signals.task_postrun, tasks.ends),
        (signals.task_failure, tasks.fails),
        (signals.task_revoked, tasks.is_revoked),
    ):
        signal.connect(receiver, weak=False, dispatch_uid=f"dulynoted {id(app)} {metric}")


class _Tasks:
    """Receives the signals, which Celery sends for every app in the process."""

    def __init__(self, app: Any, jobs: Jobs) -> None:
        self._app = app
        self._jobs = jobs
        self._received: WeakValueDictionary[str, Any] = WeakValueDictionary()

    def worker_starts(self, sender: Any, **_: object) -> None:
        if sender.app is self._app:
            self._jobs.open()

    def worker_ends(self, sender: Any, **_: object) -> None:
        if sender.app is self._app:
            self._jobs.close()

    def child_ends(self, **_: object) -> None:
        self._jobs.leave()

    def starts(self, task: Any, **_: object) -> None:
        task.request.dulynoted_started = perf_counter()
        self._received.pop(task.request.id, None)  # it runs in this process, so `ends` will see it

    def ends(self, task: Any, state: str | None, retval: object, **_: object) -> None:
        # There is no state when the process is exiting, which its parent reports.
        if task.app is not self._app or not (outcome := _OUTCOMES.get(state)):
            return
        cause = retval.exc if isinstance(retval, Retry) else retval
        error = type(cause).__name__ if outcome in ("failed", "retried") and cause else None
        request = task.request
        ms = ms_since(request.dulynoted_started)
        self._jobs.ran(
            task.name, outcome, queue=_queue(request), retries=request.retries, ms=ms, error=error
        )

    def is_received(self, request: Any, **_: object) -> None:
        if request.task.app is self._app:
            self._received[request.id] = request

    def fails(self, task_id: str, exception: BaseException, **_: object) -> None:
        if isinstance(exception, (WorkerLostError, TimeLimitExceeded)):
            self._was_killed(task_id, "failed", type(exception).__name__)

    def is_revoked(self, request: Any, terminated: bool, **_: object) -> None:
        if terminated:
            self._was_killed(request.id, "stopped", None)

    def _was_killed(self, task_id: str, outcome: Outcome, error: str | None) -> None:
        """Track a run whose process could not say how it ended. Celery may signal it twice."""
        if request := self._received.pop(task_id, None):
            retries = request.request_dict.get("retries")
            self._jobs.ran(
                request.name, outcome, queue=_queue(request), retries=retries, error=error
            )


def _queue(request: Any) -> str | None:
    queue: str | None = (request.delivery_info or {}).get("routing_key")
    return queue

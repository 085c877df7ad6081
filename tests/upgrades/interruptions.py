"""Stops an operation between two calls, as killing its process would."""

from contextlib import suppress

from dulynoted.transport.calls import Call


class Killed(BaseException):
    """No handler of the library's sees this, so nothing is tidied up."""


def interfere(dn, operation, *arguments, at, action, **options):
    """Run *operation* on a blocking client, with *action* before the request that *at* picks.

    *at* is a count of writes, or a test of a call. Returns whether it got that far.
    """
    steps, writes, reached = operation(dn._subject, *arguments, **options), 0, False

    def watched():
        nonlocal writes, reached
        resume, reply = steps.send, None
        while True:
            try:
                request = resume(reply)
            except StopIteration:
                return
            calls = [request] if isinstance(request, Call) else request
            if isinstance(calls, list) and not reached:
                writes += any(map(_writes, calls))
                if reached := any(map(at, calls)) if callable(at) else writes > at:
                    action()
            try:
                resume, reply = steps.send, (yield request)
            except Exception as error:
                resume, reply = steps.throw, error

    with suppress(Killed):
        dn._driver.run(watched())
    return reached


def kill(dn, operation, *arguments, at, **options):
    def die():
        raise Killed

    return interfere(dn, operation, *arguments, at=at, action=die, **options)


def _writes(call):
    if call.script:
        return call.script.writes and b"upgrading" not in call.keys[0]
    return call.arguments[0] in ("SET", "HSET", "HSETNX", "HDEL", "UNLINK", "ZREM")

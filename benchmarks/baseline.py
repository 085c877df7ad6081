"""What a careful user writes by hand: a sorted set for each context, and a hash for each event."""

import itertools
import time
from collections import Counter

PIPELINE = 1000  # events


class Baseline:
    def __init__(self, redis):
        self.redis = redis
        self._ids = itertools.count(10**6)

    def queue(self, pipeline, metric, for_=None, meta=None, generated_at=None):
        id, score, key = next(self._ids), generated_at or time.time(), f"base:{metric}"
        pipeline.zadd(key, {id: score})
        for part in [for_] if isinstance(for_, str) else for_ or ():
            key = f"{key}:{part}"
            pipeline.zadd(key, {id: score})
        if meta:
            pipeline.hset(f"base:event:{id}", mapping=meta)
        return pipeline

    def track(self, metric, **event):
        return self.queue(self.redis.pipeline(transaction=False), metric, **event).execute()

    def track_many(self, metric, events):
        pipeline = self.redis.pipeline(transaction=False)
        for count, event in enumerate(events, 1):
            self.queue(pipeline, metric, **event)
            if count % PIPELINE == 0:
                pipeline.execute()
        pipeline.execute()

    def count(self, key, start="-inf", end="+inf"):
        return self.redis.zcount(f"base:{key}", start, f"({end}")

    def chart(self, key, start, step, points):
        pipeline = self.redis.pipeline(transaction=False)
        for n in range(points):
            pipeline.zcount(f"base:{key}", start + n * step, f"({start + (n + 1) * step}")
        return pipeline.execute()

    def scan(self, key, read, start="-inf", end="+inf"):
        """Yield (time, what `read(pipeline, event's key)` fetched) for each event in a range."""
        members = self.redis.zrangebyscore(f"base:{key}", start, f"({end}", withscores=True)
        for first in range(0, len(members), PIPELINE):
            pipeline, some = (
                self.redis.pipeline(transaction=False),
                members[first : first + PIPELINE],
            )
            for id, _ in some:
                read(pipeline, b"base:event:" + id)
            yield from zip((score for _, score in some), pipeline.execute(), strict=True)

    def fetch(self, key, read, start="-inf", end="+inf"):
        """Like `scan`, without the times."""
        ids = self.redis.zrangebyscore(f"base:{key}", start, f"({end}")
        for first in range(0, len(ids), PIPELINE):
            pipeline = self.redis.pipeline(transaction=False)
            for id in ids[first : first + PIPELINE]:
                read(pipeline, b"base:event:" + id)
            yield from pipeline.execute()

    def count_by(self, key, field, *span):
        return Counter(self.fetch(key, lambda pipeline, event: pipeline.hget(event, field), *span))

    def query(self, key):
        return list(self.fetch(key, lambda pipeline, event: pipeline.hgetall(event)))

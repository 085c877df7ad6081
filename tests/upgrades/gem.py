"""The Ruby gem's side of a database.

databases/ has what its three releases wrote for the same 500 made-up events, a command a line.
"""

import gzip
import json
from pathlib import Path

RELEASES = ["1.0.0", "1.0.1", "1.0.2"]
COUNTS = {"downloads": 100, "pageviews": 300, "videoplays": 100}


def commands(release):
    with gzip.open(Path(__file__).with_name("databases") / f"{release}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


class Gem:
    def __init__(self, redis):
        self.redis = redis

    def load(self, release="1.0.2"):
        pipeline = self.redis.pipeline(transaction=False)
        for command in commands(release):
            pipeline.execute_command(*command)
        pipeline.execute()

    def track(self, metric, for_=(), generated_at=1_400_000_000, meta=None):
        self.track_many(metric, [{"for_": for_, "generated_at": generated_at, "meta": meta}])

    def track_many(self, metric, events):
        """Write what release 1.0.2 does, given names as it leaves them."""
        first = self.redis.incrby("dnid", len(events)) - len(events) + 1
        pipeline = self.redis.pipeline(transaction=False)
        pipeline.set("dn:version", "1.0.2").sadd("dn:metrics", f"dn:{metric}")
        for id, event in enumerate(events, first):
            context, meta = event.get("for_", ()), event.get("meta")
            key = ":".join(["dn", metric, *([context] if isinstance(context, str) else context)])
            member = f"{key}:{id}:meta"
            pipeline.zadd(key, {member: event["generated_at"]})
            pipeline.set(f"dnid:{id}", member, ex=3600)
            if meta:
                pipeline.hset(member, mapping=meta).sadd(f"{key}:fields", *meta)
            if id % 1000 == 0:
                pipeline.execute()
        pipeline.execute()

    def keys(self):
        """Return each key that is not dulynoted's, with its value."""
        keys = [key for key in self.redis.keys("*") if b":{" not in key]
        pipeline = self.redis.pipeline(transaction=False)
        for key in keys:
            pipeline.dump(key)
        return dict(zip(keys, pipeline.execute(), strict=True))


def counts(dn):
    return {metric: dn.count(metric) for metric in dn.metrics()}

"""Made-up events."""

import random

DAY = 86_400


def traffic(clock, count, days, seed=1):
    """Return *count* events, in order, over the *days* before the clock's time."""
    rng = random.Random(seed)
    return [
        {
            "generated_at": clock() - days * DAY * (count - n) / count,
            "for_": rng.choice([["shop", "cart"], ["shop", "item"], ["blog"], None]),
            "meta": {
                "browser": rng.choice(["firefox", "chrome", None]),
                "status": rng.choice([200, 200, 200, 404, 500]),
                "price": round(rng.uniform(0, 100), 2),
                "user": f"user-{rng.randrange(1000)}",
            },
        }
        for n in range(count)
    ]

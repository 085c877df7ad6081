"""Testing code that tracks events.

pytest examples/test_signups.py
"""

import dulynoted


def sign_up(plan):
    dulynoted.track("signups", meta={"plan": plan})


def test_a_signup_is_tracked_with_its_plan(dulynoted_client):
    sign_up("pro")

    assert dulynoted_client.query("signups") == [{"plan": "pro"}]


def test_each_test_starts_empty(dulynoted_client):
    assert dulynoted_client.metrics() == []

"""`rename` and `numbers`, before and after the events have come in."""

import pytest
from dulynoted.schema_upgrades.gem.plan import as_number

from dulynoted import InvalidOptions, InvalidValue
from tests.upgrades.gem import counts

NAMES = {"pageviews": "page_views", "contactus": "contact_us", "user1": "user_1"}
RENAMED = {"downloads": 100, "page_views": 300, "videoplays": 100}


def decay(dn):
    for metric in ("pageviews", "videoplays"):
        dn.set_decay(metric, {"1d": "month"}, keep_fields=["seconds_open"])
    dn.decay()


@pytest.mark.parametrize(
    "earlier",
    [lambda dn: None, lambda dn: dn.metrics(), lambda dn: dn.upgrade(drop_old=True), decay],
    ids=["nothing", "an automatic upgrade", "a drop", "decay"],
)
def test_names_and_numbers_apply_whatever_came_earlier(dn, gem, earlier):
    gem.load()
    metas = map(gem.redis.hgetall, gem.redis.keys("dn:pageviews:*:meta"))
    seconds = sum(int(meta[b"seconds_open"]) for meta in metas)
    earlier(dn)

    assert dn.upgrade(NAMES, numbers=["seconds_open"]).unmatched == []

    assert counts(dn) == RENAMED
    assert dn.contexts("page_views") == ["contact_us", "home", "homepage", "minefields"]
    assert dn.count("page_views", for_="contact_us") == 69
    assert (dn.count("videoplays", for_="user_1"), dn.count("videoplays", for_="user1")) == (4, 0)
    assert dn.stats("page_views", "seconds_open").sum == seconds
    again = dn.upgrade(NAMES, numbers=["seconds_open"])
    assert (again.added, again.rewritten, again.unmatched) == ({}, 0, [])


def test_they_are_remembered_for_later_events(dn, gem):
    gem.load()
    dn.upgrade(NAMES, numbers="seconds_open")
    gem.track("pageviews", "contactus", meta={"seconds_open": "2.5", "zip": "01234"})

    assert dn.upgrade().added == {"page_views": 1}
    assert dn.query("page_views", for_="contact_us")[-1] == {"seconds_open": 2.5, "zip": "01234"}


def test_renamed_events_join_those_tracked_under_the_new_name(dn, gem):
    gem.load()
    id = dn.track("page_views", meta={"mine": True})
    dn.track("pageviews", once="order-1")
    dn.expire("pageviews", after="100 years")

    assert dn.upgrade({"pageviews": "page_views"}).rewritten == 301

    dn.track("page_views", once="order-1")
    assert dn.count("page_views") == 302
    assert dn.query("page_views", id=id) == [{"mine": True}]
    assert dn.describe("page_views").expire_after is None


def test_policies_follow_a_metric_to_a_new_name(dn, gem):
    gem.load()
    dn.set_decay("pageviews", {"1d": "month"})

    dn.upgrade(NAMES)

    assert dn.decay()["page_views"].folded == 300


def test_a_mistyped_name_can_be_mended(dn, gem):
    gem.load()
    dn.upgrade({"pageviews": "page_veiws"})

    dn.upgrade({"pageviews": "page_views"})

    assert counts(dn) == RENAMED


def test_a_dry_run_counts_what_would_be_rewritten(dn, gem):
    gem.load()
    before = counts(dn)

    assert dn.upgrade(NAMES, dry_run=True).rewritten == 304
    assert counts(dn) == before


def test_names_that_the_gem_lacks_are_reported(dn, gem):
    gem.load()

    assert dn.upgrade({"page_views": "pageviews", "home": "/"}).unmatched == ["page_views"]
    assert dn.upgrade({"pageviews": "page_views"}).rewritten == 300


def test_renames_that_would_mix_up_events_are_refused(dn, gem):
    gem.load()
    dn.upgrade({"pageviews": "all", "downloads": "all"})

    with pytest.raises(InvalidOptions, match="also holds the events of the gem's 'downloads'"):
        dn.upgrade({"pageviews": "views"})
    with pytest.raises(InvalidOptions, match="given up and taken"):
        dn.upgrade({"home": "homepage", "homepage": "home"})
    assert counts(dn) == {"all": 400, "videoplays": 100}


@pytest.mark.parametrize(
    "options", [{"rename": ["a"]}, {"rename": {"a": ""}}, {"numbers": [1]}, {"numbers": 1}]
)
def test_bad_options_are_refused(plain, options):
    with pytest.raises((InvalidOptions, InvalidValue), match=next(iter(options))):
        plain.upgrade(**options)


def test_only_text_that_spells_a_number_becomes_one():
    numbers = {"7": 7, "-007": -7, "2.50": 2.5, "0.1e2": 10.0, str(2**63 - 1): 2**63 - 1}
    others = ["", "n/a", "NaN", "1e999", "1_000", "٣", "9" * 5000]

    assert list(map(repr, map(as_number, numbers))) == list(map(repr, numbers.values()))
    assert list(map(as_number, others)) == others

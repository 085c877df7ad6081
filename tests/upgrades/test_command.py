"""`dulynoted upgrade`."""

import pytest

from tests.upgrades.gem import COUNTS


def test_it_says_what_it_did(cli, gem):
    gem.load()

    assert "nothing has changed" in cli("upgrade", "--dry-run").out
    assert "Added to pageviews: 300 events" in cli("upgrade").out
    assert cli("upgrade").out == "The store is up to date.\n"


def test_it_takes_names_numbers_and_drop_old(cli, gem, plain, tmp_path):
    gem.load()
    (names := tmp_path / "names.json").write_text('{"user1": "user_1", "user_2": "user2"}')

    done = cli(
        *("upgrade", "--rename", "videoplays=video_plays", "--rename-file", names),
        *("--number", "amount_watched", "--drop-old", "--json"),
    )

    assert done.json["dropped"] == sum(COUNTS.values())
    assert "'user_2'" in done.err
    assert plain.count("video_plays", for_="user_1") == 4
    assert plain.stats("video_plays", "amount_watched").count == 50


def test_events_left_behind_make_it_fail(cli, gem):
    gem.track("m", generated_at=1e15)

    done = cli("upgrade")

    assert done.status == 1
    assert "1 of the gem's events are left behind" in done.err


@pytest.mark.parametrize("option", [("--rename", "pageviews"), ("--rename-file", __file__)])
def test_bad_names_get_one_line(cli, option):
    done = cli("upgrade", *option)

    assert (done.status, done.err.count("\n")) == (2, 1)
    assert option[0] in done.err


def test_progress_reaches_the_total(dn, gem):
    gem.load()
    seen = []

    dn.upgrade(progress=lambda *counts: seen.append(counts))

    assert seen == [(100, 500), (400, 500), (500, 500)]

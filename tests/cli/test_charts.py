import pytest

pytestmark = pytest.mark.usefixtures("shop")


@pytest.fixture(autouse=True)
def _narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")


def test_a_short_chart_has_a_row_for_each_bucket(cli):
    line = "chart orders --step day --stat max --field total"

    assert cli(*line.split()).out.splitlines() == [
        "orders: max of total (UTC)",
        "2025-03-01  20.5  " + "█" * 21,
        "2025-03-02     -",
        "2025-03-03    40  " + "█" * 41,
    ]


@pytest.mark.parametrize("points", [1, 2, 48, 49, 55, 56, 1000])
@pytest.mark.parametrize("split", [[], ["--by", "status"]])
def test_any_chart_fits_the_terminal(cli, points, split):
    out = cli("chart", "orders", "--points", points, *split).out

    assert max(map(len, out.splitlines())) <= 60
    assert "█" in out
    assert "2025-03-01" in out


def test_negative_values_reach_to_the_left(cli, shop):
    for day, x in ((1, -1), (2, 3)):
        shop.track("m", meta={"x": x}, generated_at=f"2025-03-0{day}")

    _, below, above = cli("chart", "m", "--step=day", "--stat=sum", "--field=x").out.splitlines()

    assert below.rindex("█") + 1 == above.index("█")


def test_the_two_hours_of_a_clock_change_have_their_own_labels(cli, shop):
    shop.track_many("m", ({"generated_at": f"2025-10-26T0{hour}:30Z"} for hour in (0, 1)))

    out = cli("chart", "m", "--step", "hour", "--tz", "Europe/Berlin").out

    assert "02:00+02:00" in out
    assert "02:00+01:00" in out


def test_a_step_is_chosen_that_fits_the_events_and_their_decay(cli, shop):
    assert len(cli("chart", "orders", "--json").json["points"]) == 17
    shop.set_decay("orders", {"7d": "day"})
    shop.decay()

    assert [point["value"] for point in cli("chart", "orders", "--json").json["points"]] == [
        2,
        0,
        2,
    ]


def test_no_events(cli):
    assert "no events" in cli("chart", "orders", "--for", "nowhere").out
    assert "no events" in cli("chart", "orders", "--by", "user", "--last", "1h").out


def test_exports(cli, shop, tmp_path):
    expected = shop.chart("orders", step="day", by="status").to_csv()
    line = ["chart", "orders", "--step", "day", "--by", "status"]

    assert cli(*line, "--csv").out == expected
    assert cli(*line, "--save", tmp_path / "orders.csv").status == 0
    assert (tmp_path / "orders.csv").read_text() == expected

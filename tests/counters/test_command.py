import pytest


@pytest.fixture
def counter(cli):
    return lambda *arguments: cli("counter", *arguments)


def test_changes_print_the_new_value(counter):
    at = "--at", "2025-03-01"

    assert counter("increment", "p", *at).out == "1\n"
    assert counter("increment", "p", "-0.25", *at).out == "0.75\n"
    assert counter("decrement", "p", 2, *at).out == "-1.25\n"
    assert counter("get", "p", *at, "--json").json == -1.25
    assert counter("read", "p", *at, "--json").json == {
        "interval": "2025-03-01",
        "label": "p",
        "value": -1.25,
        "min": -1.25,
        "max": 1,
        "last": 0.75,
        "delta": -2,
    }
    assert counter("read", "p", *at).out.split()[7:10] == ["2025-03-01", "p", "-1.25"]


def test_select_reads_its_clauses_from_text(counter):
    for day, label in enumerate(["a,b", "42", "user:1", "user:2", ">x"], 1):
        counter("increment", label, day, "--at", f"2025-03-0{day}")

    for tests, values in [
        ([], [1, 2, 3, 4, 5]),
        (["--label", "a,b", "--label", "42", "--label", "=>x"], [1, 2, 5]),
        (["--label", "~^user:", "--label", "!=user:1"], [4]),
        (["--interval", "2025-03-02..2025-03-03,2025-03-05"], [2, 3, 5]),
        (["--interval", ">2025-03-01", "--interval", "!=2025-03-02,2025-03-04"], [3, 5]),
        (["--value", ">=2", "--value", "<3.5"], [2, 3]),
        (["--value", "-1..1.0,4", "--interval", "<2025-03-04"], [1]),
    ]:
        assert [row["value"] for row in counter("select", *tests, "--json").json] == values, tests
    assert counter("select", "--value", 1, "--aggregate", "min,delta", "--csv").out == (
        'interval,label,value,min,delta\n2025-03-01,"a,b",1,1,1\n'
    )


def test_configure_chart_list_and_delete(counter):
    counter("configure", "p", "--interval", "hour", "--tz", "Asia/Tokyo")
    for at in ("2025-03-01T09:00", "2025-03-01T11:59"):
        counter("increment", "p", "--at", at)

    points = counter("chart", "p", "--json").json["points"]

    assert points[0]["time"] == "2025-03-01T09:00:00+09:00"
    assert [point["value"] for point in points] == [1, 0, 1]
    assert "Asia/Tokyo" in counter("chart", "p", "--step", "day").out
    assert counter("list").out == "p\n"
    assert counter("delete", "p").status == 0
    assert counter("list", "--json").json == []


def test_a_label_cannot_steer_the_terminal(counter):
    counter("increment", "\x1b]0;title\x07")

    for verb in ("list", "select"):
        assert "\\x1b]0;title\\x07" in counter(verb).out


@pytest.mark.parametrize(
    "arguments",
    [
        ["increment", "p", "lots"],
        ["increment", "p", "nan"],
        ["increment", "--jsno"],
        ["increment", "p", "--at", "soon"],
        ["select", "--label", "~("],
        ["select", "--value", "~1"],
        ["select", "--value", ""],
        ["select", "--aggregate", "mean"],
        ["configure", "p", "--interval", "week"],
        ["delete", "p"],
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(counter, arguments):
    status, out, err = counter(*arguments)

    assert (status != 0, out, err.count("\n")) == (True, "", 1)
    assert counter("list", "--json").json == []

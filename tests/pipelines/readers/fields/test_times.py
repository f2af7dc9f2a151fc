from datetime import UTC, datetime

import pytest

from schemas.errors import InputError


def log(*times):
    return [{"chat_id": 1, "text": str(n), "created_at": time} for n, time in enumerate(times)]


@pytest.mark.parametrize(
    ("value", "flags"),
    [
        ("2024-03-05T14:30:00Z", {}),
        ("2024-03-05 23:30+09:00", {}),
        ("2024/3/5 2:30 PM", {}),
        ("2024년 3월 5일 14:30", {}),
        ("5 March 2024 14:30 UTC", {}),
        ("Tue Mar 05 2024 16:30:00 GMT+0200 (Eastern European Standard Time)", {}),
        ("20240305143000", {}),
        ("202403051430", {}),
        (202403051430, {}),
        ("20240305143000000", {}),
        ("2024 03 05 14:30", {"date_order": "dmy"}),
        ("05 03 2024 14:30", {"date_order": "dmy"}),
        ("03 05 2024 14:30", {"date_order": "mdy"}),
        ("24 03 05 14:30", {"date_order": "ymd"}),
        (1709649000, {}),
        ("1709649000000", {}),
        (1709649000 * 10**9, {}),
        ("05.03.2024 14:30", {"date_order": "dmy"}),
        ("3/5/24 14:30", {"date_order": "mdy"}),
        ("45356.604166667", {"time_unit": "excel"}),
        ("2024-03-05 23:30", {"timezone": "Asia/Seoul"}),
        ("2024-03-05 08:30 CST", {"timezone": "America/Chicago"}),
    ],
)
def test_timestamps_become_utc(read, value, flags):
    (turn,), _ = read("log.jsonl", log(value), **flags)
    assert turn.timestamp == datetime(2024, 3, 5, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "flag"),
    [
        ("05/03/2024", "--date-order"),
        ("05 03 2024", "--date-order"),
        ("12/01 09:00", "--date-order"),
        ("09:00 12/01", "--date-order"),
        (45356.6, "--time-unit"),
        ("2024-03-05 08:30 CST", "--timezone"),
        ("soon", "--column timestamp"),
    ],
)
def test_an_ambiguous_timestamp_names_its_flag(read, value, flag):
    with pytest.raises(InputError, match=flag):
        read("log.jsonl", log(value))


def test_one_plain_date_settles_the_order_of_the_others(read):
    turns, _ = read("log.jsonl", log("01/04/2024", "25/03/2024", "02/03/2024"))
    assert [turn.text for turn in turns] == ["2", "1", "0"]


def test_a_time_of_day_is_joined_to_the_date_column(read):
    content = "chat_id,Date,Time,text\n1,26/03/2024,00:01,b\n1,25/03/2024,23:59,a\n"
    turns, _ = read("log.csv", content)
    assert [(turn.text, turn.timestamp.day) for turn in turns] == [("a", 25), ("b", 26)]


@pytest.mark.parametrize("value", ["12/01 09:00", "12-01 09:00", "12.01. 09:00"])
def test_a_date_without_a_year_follows_the_order(read, value):
    for order, month, day in ("dmy", 1, 12), ("mdy", 12, 1):
        (turn,), _ = read("log.jsonl", log(value), date_order=order)
        assert turn.timestamp == datetime(1970, month, day, 9, tzinfo=UTC)
    turns, _ = read("log.jsonl", log("25/01 09:00", value))
    assert [(turn.timestamp.month, turn.timestamp.day) for turn in turns] == [(1, 12), (1, 25)]

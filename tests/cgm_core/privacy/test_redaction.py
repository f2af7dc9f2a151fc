import json

import pytest

from cgm_core.privacy.redaction import redact, values_in


@pytest.mark.parametrize(
    ("around", "value", "placeholder"),
    [
        ("Write to {}.", "ada.o'neil+shop@mail.example.co.uk", "[EMAIL]"),
        ("请发到{}谢谢", "ada@example.com", "[EMAIL]"),
        ("/login?user={}&next=1", "ada%40example.com", "[EMAIL]"),
        ("I am {}", "ada [at] example [dot] com", "[EMAIL]"),
        ("It is {}, after 5.", "(415) 555-0132", "[PHONE]"),
        ("{} works", "555.123.4567", "[PHONE]"),
        ("try {}", "+33 6 12 34 56 78", "[PHONE]"),
        ("try {}", "020 7946 0958", "[PHONE]"),
        ("from {}", "442079460958", "[PHONE]"),
        ("call me on {}", "555 0132", "[PHONE]"),
        ("Pay {} by Friday", "GB82 WEST 1234 5698 7654 32", "[ACCOUNT]"),
        ("pay {}.", "de89370400440532013000", "[ACCOUNT]"),
        ("My account number is {}.", "84318931", "[ACCOUNT]"),
        ("sort code {}", "20-45-77", "[ACCOUNT]"),
        ("I have {}", "536-90-4399", "[ACCOUNT]"),
        ("Block {} now", "4111 1111 1111 1111", "[CARD]"),
        ("my password is {}", "hunter2", "[PASSWORD]"),
        ("use {}", "sk-" + "Zx81" * 8, "[KEY]"),
    ],
)
def test_a_value_gives_way_to_its_placeholder_once(around, value, placeholder):
    redacted = around.format(placeholder)
    assert redact(around.format(value)) == redacted
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "order 4155550132 of 2024-03-01 10:15:00, parcel 112-4839201-5528113",
        "call me on 2024-03-01",
        "pi is 3.141592653, the host is 192.168.100.12 and the time 1709251200",
        "my account was charged $12500, and my account is 3 years old",
        "@ada said 5@3.50 each",
        "550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_other_numbers_stay(text):
    assert redact(text) == text


def test_json_stays_json_and_a_field_name_marks_its_value():
    arguments = {"note": "to\nada@example.com", "newPassword": "sunshine", "count": 2}
    record = {"customer_phone": 5550132, "mobile": "yes", "ada@example.com": [4111111111111111]}
    made = redact(record | {"arguments": json.dumps(arguments)})
    assert json.loads(made.pop("arguments")) == {
        "note": "to\n[EMAIL]",
        "newPassword": "[PASSWORD]",
        "count": 2,
    }
    assert made == {"customer_phone": "[PHONE]", "mobile": "yes", "[EMAIL]": ["[CARD]"]}


def test_a_value_that_is_known_goes_wherever_it_is_whole():
    known = values_in("84318931", question="What is your account number?")
    assert redact("84318931 is not 843189310", known) == "[ACCOUNT] is not 843189310"

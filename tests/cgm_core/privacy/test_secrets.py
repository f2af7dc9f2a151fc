import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cgm_core.privacy import find_secrets, secrets_in

# Put together here, so that no scanner takes this file for a leak.
AWS, GITHUB = "AKIA" + "Q7RT" * 4, "ghp_" + "a1B2" * 9
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiI0MiJ9.c2lnbmF0dXJl-_x"
PEM = "-----BEGIN " + "PRIVATE KEY-----\nMIIEvQIBADAN\nBgkqhkiG9w0B\n-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("Please block {}.", "4111 1111 1111 1111"),
        ("it's {}, expiry 04/29", "5500-0000-0000-0004"),
        ("use {}", "3782 822463 10005"),
        ("卡号{}丢了", "４１１１１１１１１１１１１１１１"),
        ("order 1234 {} 737", "4111 1111 1111 1111"),
        ("my card is {}", "1234 5678 9012 3456"),
        ("My password is {}.", "sunshine"),
        ("my password is {} and it fails", "Tr0ub4dor&3!"),
        ("The password for my work account was {}, I think", "hunter2"),
        ("I changed my password to {} yesterday", "Blue42sky"),
        ("login ada, password {}", "x9!kkq"),
        ("{} is your new password", "740w0oio3rj"),
        ('{{"user": "ada", "password": "{}"}}', "correct horse battery"),
        ("DB_PASSWORD={}", "swordfish"),
        ("**Password:** {}", "swordfish"),
        ("with PIN {}", "9431"),
        ("the cvv is {}.", "737"),
        ("{} is your verification code", "482 913"),
        ("postgres://ada:{}@db.example.com/shop", "s3cret"),
        ("why is {} refused?", AWS),
        ("git clone with {}.", GITHUB),
        ("cookie={};", JWT),
        ("OpenAI('{}')", "sk-proj-" + "Zx81" * 8),
        ("Authorization: Bearer {}", "9f8e7d6c5b4a39281706"),
        ("my api key is {}.", "9f8e7d6c5b4a39281706"),
        ("here:\n{}\nis it valid?", PEM),
    ],
)
def test_a_secret_is_found_whole_and_alone(around, secret):
    text = around.format(secret)
    assert [text[start:end] for start, end in find_secrets(text)] == [secret]


@pytest.mark.parametrize(
    "text",
    [
        "order 112-4839201-5528113 came on 2024-03-01 at 1709251200000",
        "parcel 4111 1111 1111 1112",
        "the ratio is 0.4111111111111111",
        "My password is wrong. The password was reset, and the password is not working.",
        "I typed my password 3 times",
        "A password is a string that you keep.",
        "password = input('Password: ')",
        "def check(password: str):",
        "my password is [PASSWORD] and my card is [CARD]",
        "how do I pin a package on pin 13?",
        "api_key = os.environ['OPENAI_API_KEY']",
        "the password would be #NUMBER#",
        "see how-to-disable-keyring-in-ubuntu-10-04",
        "the key is understanding scikit-learn",
    ],
)
def test_what_only_looks_like_a_secret_is_left(text):
    assert find_secrets(text) == []


@pytest.mark.parametrize(
    ("question", "answer", "secrets"),
    [
        ("What is your password?", "sunshine", {"sunshine"}),
        ("Password?", "sure, it's hunter2.", {"hunter2"}),
        ("Please confirm your current password.", "one moment\nok so Blue42sky", {"Blue42sky"}),
        ("Right, and your PIN as well please.", "I think 9431", {"9431"}),
        ("Which card?", "1234 5678 9012 3456", {"1234 5678 9012 3456"}),
        ("What is your password?", "I forgot it", set()),
        ("Do you know your password?", "nope", set()),
        ("I need to reset your password. What is your username?", "ada1815", set()),
        ("What is your order number?", "48213", set()),
    ],
)
def test_a_bare_answer_is_known_by_its_question(question, answer, secrets):
    assert secrets_in(["Hello", question, answer, "Thank you."]) == secrets


PIECES = ["password", " is ", ": ", "pin ", "4111 ", "1111 ", AWS, "x9", '"', "\n", "²", "٣", "?"]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts, texts)
def test_spans_are_in_order_and_inside_the_text(text, question):
    edges = [edge for span in find_secrets(text, question) for edge in span]
    assert edges == sorted(edges)
    assert all(0 <= start < end <= len(text) for start, end in find_secrets(text, question))

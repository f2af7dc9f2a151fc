import pytest

from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.verification.checks.possessives import turn_possessives
from cgm_core.verification.rules import find_fault
from schemas import Example
from schemas.checkpoint import Faithfulness

HISTORY = (
    "My order ORD-48213 of two batteries cost $1,250.50; write to [EMAIL] or bo@example.com.",
    "See https://example.com/help?id=7 or call 01223 350688 about <ORDER_ID>.",
)
ENGLISH = Faithfulness(language="en")


def is_acceptable(example, rewrite, rule):
    return find_fault(example, rewrite, rule) is None


@pytest.mark.parametrize(
    ("text", "rewrite"),
    [
        ("Where is it?", "Where is order ORD-48213?"),
        ("Is one faulty?", "Is one battery faulty?"),
        ("Don't call that", "Don't call 01223 350688"),
        ("Open it", "Open https://example.com/help?id=7."),
        ("Send 2 there", "Send 2 to [EMAIL]"),
        ("Refund that", "Refund the $1,250.50"),
        ("no no no not it", "no no no not the order"),
        ("Use that address", "Use bo@example.com"),
        ("Cancel the second purchase", "Cancel order ORD-48213"),
        ("Tell her on that day", "Tell bo@example.com on <ORDER_ID>"),
        ("Write to the canteen", "Write to bo@example.com"),
        ("ok grab em", "grab the batteries"),
    ],
)
def test_faithful_rewrites_pass(text, rewrite):
    assert is_acceptable(Example(HISTORY, text), rewrite, ENGLISH)


@pytest.mark.parametrize(
    ("text", "rewrite"),
    [
        ("Where is it?", "Where is the parcel?"),
        ("Block that number", "Block 01223 350689"),
        ("Block that number", "Block 01223"),
        ("Where is it?", "Where is order 48213?"),
        ("Where is it?", "Where is order ORD?"),
        ("Refund that", "Refund the $1,250"),
        ("Open it", "Open https://example.com/help"),
        ("Send it there", "Send it to EMAIL"),
        ("Use that address", "Use example.com"),
        ("Send 2 of them", "Send the batteries"),
        ("Mail it to [NAME]", "Mail the order"),
        ("I don't want it", "I do want the order"),
        ("i dont want it", "i want the order"),
        ("Never send it", "Send the order"),
        ("Cancel it today please", "Cancel it"),
        ("Where is it?", "Where is my order my order?"),
        ("Refund that", "Refund the €1,250.50"),
        ("Cancel that order", "Cancel the order"),
        ("Send it to Leeds", "Send it to the order"),
        ("Call Bo and add him", "Call Bo and add Bo"),
        ("it shows -50", "my order shows 50"),
        ("is it 50% off", "is the order 50 off"),
        ("is it > 5?", "is the order < 5?"),
        ("cancel it and refund the shipping fee", "cancel the order"),
        ("I need two of them", "I need the batteries"),
        ("ship it before Monday", "ship the order after Monday"),
        ("don't cancel it, refund it", "cancel the order, don't refund it"),
        ("move 100 to 200 in it", "move 200 to 100 in the order"),
        ("I can´t find it", "I can´ find the order"),
        ("where is it", "where is the 😀 order"),
        ("Can you cancel it?", "Can you call order ORD-48213?"),
        ("Cancel that and refund me", "Cancel the order"),
        ("Write to her today", "Write to bo@example.com"),
        ("I want that. Hurry up", "I want the batteries"),
        ("Turn it off", "Turn the order on"),
        ("Send the twenty", "Send the batteries"),
        ("Send the fourteen", "Send the batteries"),
        ("Send the DHL one", "Send the batteries"),
        ("send it to paris", "send the order"),
        ("Don't ever cancel it", "Don't ever write the order"),
        ("I have no receipt for it", "I have no order"),
        ("Refund all except that", "Refund all of the order"),
    ],
)
def test_unfaithful_rewrites_do_not(text, rewrite):
    assert not is_acceptable(Example(HISTORY, text), rewrite, ENGLISH)


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        ("+44 20 7946 0958", "7946 0958"),
        ("06 12 34 56 78", "06 12 34"),
        ("(415) 555-0100", "555-0100"),
        ("CB2 1UF", "CB2"),
        ("GB29 NWBK 6016 1331 9268 19", "GB29 NWBK"),
        ("3,50", "50"),
        ("example.com/help/returns", "example.com/help"),
        ("ABC-DEF-GHI", "ABC-DEF"),
        ("[REDACTED: email]", "REDACTED"),
        ("{{ customer.name }}", "{{ customer }}"),
        ("https://example.com/AbCdE", "https://example.com/abcde"),
        ("aB3xYz", "ab3xyz"),
        ("example.us/j/abc", "example.us"),
        ("example.com.au", "example.com"),
        ("o'brien@example.com", "brien@example.com"),
        ("ABCD-EFGH", "ABCD"),
        ("1Z 999 AA1 01 2345 6784", "1Z 999"),
        ("+44 (0)20 7946 0958", "7946 0958"),
        ("10 000", "10"),
        ("1.5 million", "1.5"),
        ("<EMAIL ADDRESS>", "EMAIL"),
        ("/var/log/app.log", "/var/log"),
        (r"C:\logs\today", "logs"),
        ("non-refundable fares", "refundable fares"),
        ("10.0.0.0", "10.0"),
        ("$1,000,000,000", "$1,000"),
    ],
)
def test_a_literal_is_copied_whole_or_not_at_all(whole, part):
    example = Example((f"You can use {whole} now.",), "Can I use that?")
    assert is_acceptable(example, f"Can I use {whole}?", ENGLISH)
    assert not is_acceptable(example, f"Can I use {part}?", ENGLISH)


@pytest.mark.parametrize(
    ("said", "literal"),
    [
        ("Order ID:70418", "70418"),
        ("It is 70418.It is late", "70418"),
        ("See **https://example.com/a**", "https://example.com/a"),
        ("See `https://example.com/a`", "https://example.com/a"),
    ],
)
def test_what_stands_against_a_literal_is_no_part_of_it(said, literal):
    assert is_acceptable(Example((said,), "Can I use that?"), f"Can I use {literal}?", ENGLISH)


def test_a_checkpoint_may_allow_paraphrase_but_never_a_loop():
    example, lax = Example(HISTORY, "Where is it?"), Faithfulness(enforce=False)
    assert is_acceptable(example, "Where has the parcel gone?", lax)
    assert not is_acceptable(example, "Where is the parcel the parcel", lax)


def answering(said, text):
    """The other speaker has just said `said`."""
    return Example(("Hello, I need some help.", said), text, own=(True, False))


TRAINS = "1. Harbour Line 2. Valley Express 3. Moonlighter"


@pytest.mark.parametrize(
    ("said", "text", "rewrite"),
    [
        ("Is the light red?", "no", "no, the light is not red"),
        ("Did you restart the router?", "nope", "nope, I didn't restart the router"),
        ("Do you need anything else?", "no thanks", "no thanks, I don't need anything else"),
        ("Shall I book a table?", "Not right now", "Not book a table right now"),
        ("The flight is not available.", "Sure?", "Sure the flight is not available?"),
        ("So the printer won't start.", "Why?", "Why won't the printer start?"),
        ("Here are uses of solar ovens.", "continue", "continue the uses of solar ovens"),
        (TRAINS, "is the second one fast", "is the Valley Express fast"),
        (TRAINS, "When does number 2 leave?", "When does the Valley Express leave?"),
        (TRAINS, "2", "Valley Express"),
        ("Try Go, Rust or Zig.", "compare these three", "compare Go, Rust and Zig"),
        ("Use `pandas.read_csv`:", "Can it skip rows?", "Can pandas.read_csv skip rows?"),
        ("Use `pandas.read_csv`:", "Can it skip rows?", "Can `pandas.read_csv` skip rows?"),
        ("Look in /var/log/app.log first.", "it is empty", "app.log is empty"),
        ("Try Curb Your Enthusiasm.", "is it long", "is Curb Your Enthusiasm long"),
        (
            "Stop the indexer.",
            "I killed it, no indexer now",
            "I killed the indexer, no indexer now",
        ),
        ("Did you move the disk?", "i havn't", "i havn't moved the disk"),
        ("Reinstall the driver.", "I will do that to both", "I will reinstall both"),
        ("Did you buy the lamp?", "yes", "yes, I bought the lamp"),
        ("What is your name?", "Chloe Zhang", "my name is Chloe Zhang"),
        ("Ask your mom.", "I asked her", "I asked my mom"),
        ("The router is down.", "say when its working", "say when the router is working"),
        ("The router is down.", "what is its range", "what is the router's range"),
        ("Which size are you looking for?", "medium", "medium is the size I am looking for"),
        ("We have plan A, or plan B.", "the first one", "plan A"),
    ],
)
def test_answers_revisions_and_list_positions_pass(said, text, rewrite):
    assert find_fault(answering(said, text), rewrite, ENGLISH) is None


OTHER_SPEAKER = "speaks as the other speaker"
REFUND = "The refund for order KX-90417 from Nandos is ready."


@pytest.mark.parametrize(
    ("said", "text", "rewrite", "fault"),
    [
        (REFUND, "Move it to savings", "Move the refund from savings", "swaps a word: to"),
        (REFUND, "Book it and a taxi", "Book Nandos or a taxi", "swaps a word: and"),
        (REFUND, "Can I cancel it?", "Did you cancel order KX-90417?", "swaps a word: i"),
        (REFUND, "Can I cancel it?", "Should I cancel the order?", "swaps a word: can"),
        (REFUND, "Check it in", "Check the order out", "swaps a word: in"),
        (REFUND, "Move it to savings", "Move the refund savings", "drops a word: to"),
        (REFUND, "Book it and a taxi", "Book Nandos a taxi", "drops a word: and"),
        (REFUND, "When is it due?", "Where is the refund due?", "swaps a word: when"),
        (REFUND, "Where is it?", "Where is the parcel?", "adds what was not said: parcel"),
        (REFUND, "Send 2 of it", "Send the refund", "alters what must stay exact: 2"),
        (
            "Play chess: | 1 | 2 | 3 | Your move.",
            "2",
            "Play chess",
            "alters what must stay exact: 2",
        ),
        (REFUND, "Use number 2", "Use Nandos", "alters what must stay exact: 2"),
        (REFUND, "send it when its working", "send the refund when it working", "cuts a word: its"),
        (REFUND, "it's late", "the refund late", "cuts a word: it's"),
        (REFUND, "I'm waiting", "I refund'm waiting", "cuts a word: I'm"),
        (REFUND, "they're late", "the refunds're late", "cuts a word: 're"),
        ("The service is down.", "fix it", "fix the servic", "cuts a word: servic"),
        ("Ask your mom.", "I asked her", "I asked your mom", f"{OTHER_SPEAKER}: your mom"),
        ("I told my boss.", "Get him", "Get my boss", f"{OTHER_SPEAKER}: my boss"),
        ("Is the light red?", "yes", "yes, the light is not red", "adds a negation: not"),
        ("Is the light red?", "no", "no, the light is red", "leaves out a negation: no"),
        ("Is the light red?", "no, fix it", "no, do not fix the light", "adds a negation: not"),
        ("Do not pay the fee.", "I pay it", "I do not pay the fee", "adds a negation: not"),
        (
            "The fan is not working.",
            "Why?",
            "Why the fan is working?",
            "leaves out a negation: not",
        ),
        (REFUND, "What about Nandos?", "What about the Nandos refund.", "no longer asks"),
        (REFUND, "I don't want it", "I want the refund", "alters a negation: don't"),
    ],
)
def test_a_fault_names_its_cause_and_its_word(said, text, rewrite, fault):
    assert str(find_fault(answering(said, text), rewrite, ENGLISH)) == fault


@pytest.mark.parametrize(
    ("own", "turned"),
    [((False,), "I asked my mom"), ((True,), "I asked your mom"), ((), "I asked your mom")],
)
def test_only_the_other_speakers_possessive_is_turned(own, turned):
    example = Example(("Ask your mom.",), "I asked her", own)
    edits = turn_possessives(example, find_edits(example.text, "I asked your mom"))
    assert apply_edits(example.text, edits) == turned
    assert is_acceptable(example, turned, ENGLISH)


def test_only_the_ends_of_a_huge_utterance_count_as_said():
    filler = "." * 60_000
    example = answering(f"The parser {filler} the lexer {filler} the linker.", "Fix it")
    passed = [
        is_acceptable(example, f"Fix the {w}", ENGLISH) for w in ("parser", "lexer", "linker")
    ]
    assert passed == [True, False, True]


def test_a_number_alone_is_no_choice_from_an_earlier_list():
    example = Example((TRAINS, "The late one", "How many seats?"), "2")
    assert str(find_fault(example, "Valley Express", ENGLISH)) == "alters what must stay exact: 2"

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cgm_core.rewriting.history import MESSAGES_IN_A_RUN, History
from cgm_core.text.window import fit_history, share_history
from schemas import Example, Turn


def history_of(window, *messages):
    history = History(window, "resolved")
    for index, (role, text, *rewrite) in enumerate(messages):
        history.add(Turn(dialogue_id="d", turn_index=index, role=role, text=text), *rewrite)
    return history


def count(text):
    return len(text.split())


def test_the_window_counts_speaker_runs_and_only_spoken_turns():
    history = history_of(
        2,
        ("assistant", "old"),
        ("user", "a"),
        ("tool", "{}"),
        ("assistant", " "),
        ("user", "b"),
        ("system", "rule"),
        ("assistant", "c"),
    )
    assert history.example("x") == Example(("a\nb", "c"), "x", (True, False))


def test_an_endless_run_keeps_its_latest_messages():
    [run] = history_of(2, *[("user", str(n)) for n in range(100)]).example("x").history
    assert run.split() == [str(n) for n in range(100 - MESSAGES_IN_A_RUN, 100)]


def test_the_source_is_the_turn_that_said_it():
    history = history_of(
        4,
        ("assistant", "Try Da Vinci."),
        ("user", "Is it cheap?", "Is Da Vinci cheap?"),
        ("assistant", "The price of a meal is low."),
    )
    assert history.source_of(" of Da Vinci") == 0
    assert history.source_of("meal") == 2
    assert history.source_of(" of the") is None


@pytest.mark.parametrize(
    ("insert", "source"), [("$12.50", 0), ("$50.12", 1), ("flats", 0), ("replacement 7041", 0)]
)
def test_a_source_holds_the_whole_id_or_an_inflection(insert, source):
    history = history_of(
        2, ("user", "Is flat 7041 $12.50?"), ("assistant", "Its replacement is $50.12.")
    )
    assert history.source_of(insert) == source


def test_a_long_reply_keeps_its_useful_sentence_and_the_question_before_it():
    filler = "we value you as a customer. " * 20
    reply = f"{filler}The warranty on the Bosch 300 ends soon. {filler}"
    example = Example(("Tell me about my drill", reply), "Can I extend that warranty?")
    question, cut = fit_history(example, 24, count).history
    assert question == "Tell me about my drill"
    assert "The warranty on the Bosch 300 ends soon." in cut


def test_a_sentence_is_cut_by_character_where_it_has_no_spaces_and_never_inside_a_url():
    assert fit_history(Example(("订单 " + "很好" * 40,), "?"), 8, len).history == (
        "订单 很好很好很",
    )
    reply = f"https://example.com/{'a' * 50} helps. It is Bo."
    assert fit_history(Example((reply,), "what helps?"), 12, len).history == ("It is Bo.",)


def test_of_a_long_run_the_latest_messages_are_kept():
    run = "\n".join(f"this is message number {word} here" for word in "abcdefgh")
    [cut] = fit_history(Example((run,), "why?"), 18, count).history
    assert "number h" in cut and "number g" in cut


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text("ab .?\n", min_size=1, max_size=200), max_size=6), st.integers(8, 60))
def test_history_fits_its_budget_in_whole_words(history, budget):
    fitted = fit_history(Example(tuple(history), "a b"), budget, count)
    assert sum(map(count, fitted.history)) <= budget
    assert set(" ".join(fitted.history).split()) <= set(" ".join(history).split())
    assert fitted.text == "a b"


def test_under_focus_the_opening_request_outlasts_the_window():
    history = History(2, "raw", focus=True)
    said = ["hi", "Hello!", "write a poem about tides", "A poem.", "shorter", "Short."]
    for index, text in enumerate(said):
        role = ("user", "assistant")[index % 2]
        history.add(Turn(dialogue_id="d", turn_index=index, role=role, text=text))
    assert history.example("again").history == ("write a poem about tides", "shorter", "Short.")
    assert history.source_of("poem about tides") == 2


def test_long_replies_do_not_push_out_the_opening_request():
    reply = "Some words are here. " * 50
    example = Example(("write a poem about tides", reply, "shorter", reply, "again", reply), "x")
    shared = share_history(example, 60, count).history
    assert shared[0] == "write a poem about tides" and "again" in shared
    assert 50 < sum(map(count, shared)) <= 60


def test_a_window_that_moves_in_steps_keeps_its_start_for_several_turns():
    history, seen = History(2, "raw", step=3), []
    for index, role in enumerate(["user", "assistant"] * 4):
        history.add(Turn(dialogue_id="d", turn_index=index, role=role, text=str(index)))
        seen.append("".join(history.example("x").history))
    assert seen == ["0", "01", "012", "0123", "34", "345", "3456", "67"]


def test_a_password_is_known_by_any_message_of_its_question_and_is_not_forgotten():
    history = History(1, "raw")
    said = [("assistant", "What is your password?"), ("assistant", "Take your time.")]
    said += [("user", "zq7!Kelp"), ("assistant", "Thanks."), ("user", "Good.")]
    for index, (role, text) in enumerate(said):
        history.add(Turn(dialogue_id="d", turn_index=index, role=role, text=text))
    assert history.secrets == {"zq7!Kelp"}

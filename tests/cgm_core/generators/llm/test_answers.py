import json

import pytest

from cgm_core.generators.llm.answers import edited, split_thoughts, unwrapped


def edits(*pairs):
    return json.dumps({"edits": [{"find": find, "replace": words} for find, words in pairs]})


@pytest.mark.parametrize(
    ("answer", "text", "rewrite"),
    [
        (edits(), "thanks", "thanks"),
        (edits(("it", "Bo")), "with it, is it in?", "with Bo, is it in?"),
        (edits(("it", "Bo"), ("it", "Cy")), "it or it", "Bo or Cy"),
        (edits(("in", "in Oslo"), ("he", "Bo")), "Is he in?", "Is Bo in Oslo?"),
        (edits(("he", "it"), ("it", "Cy")), "he has it", "it has Cy"),
        (edits(("(a)", r"\1")), "is (a) in?", r"is \1 in?"),
        (edits(("它", "台灯")), "它多少钱", "台灯多少钱"),
        (f"```json\n{edits(('he', 'Bo'))}\n```", "Is he in?", "Is Bo in?"),
        ("Is Bo in?", "Is he in?", "Is Bo in?"),
        (edits(("it", "Bo")), "with whom?", None),
        (edits(("", "Bo")), "with whom?", None),
        (edits(("he in", "Bo in"), ("in", "out")), "Is he in?", None),
        ('{"edits": [{"find": "he"', "Is he in?", None),
        ('{"turn": "Is Bo in?"}', "Is he in?", None),
        (f"Here you are: {edits(('he', 'Bo'))}", "Is he in?", None),
    ],
)
def test_edits_are_made_in_whole_words_or_not_at_all(answer, text, rewrite):
    assert edited(answer, text) == rewrite


@pytest.mark.parametrize(
    ("answer", "text", "rewrite"),
    [
        ('"Is \\"Bo\\" in?"', "Is he in?", 'Is "Bo" in?'),
        ('"Is "Bo" in?"', "Is he in?", 'Is "Bo" in?'),
        ("“Is Bo in?”", "Is he in?", "Is Bo in?"),
        ("```text\nIs Bo in?\n```", "Is he in?", "Is Bo in?"),
        ('"Bo" or "Cy"', '"he" or "Cy"', '"Bo" or "Cy"'),
    ],
)
def test_a_plain_answer_is_unwrapped(answer, text, rewrite):
    assert unwrapped(answer, text) == rewrite


@pytest.mark.parametrize(
    ("content", "text", "parts"),
    [
        ("<think>He is Bo.</think>\nIs Bo in?", "Is he in?", ("He is Bo.", "Is Bo in?")),
        ("He is Bo.</think>Is Bo in?", "Is he in?", ("He is Bo.", "Is Bo in?")),
        ("<think>\n</think> Is Bo in?\n", "Is he in?", ("", "Is Bo in?")),
        ("<think>He is", "Is he in?", ("<think>He is", None)),
        ("Why </think> in Bo?", "Why </think> in it?", ("", "Why </think> in Bo?")),
    ],
)
def test_thoughts_are_no_part_of_the_answer(content, text, parts):
    assert split_thoughts(content, text) == parts

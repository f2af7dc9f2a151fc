from random import Random

import pytest
import torch

from cgm_core.checkpoint.backbones import describe
from cgm_core.gate.classifier import GateScores
from cgm_core.generators.editor.editor import Editor
from cgm_core.generators.editor.heads import span_at, span_index
from cgm_core.generators.editor.reading import Reader
from cgm_core.generators.editor.splices import Splice, common_phrases, spliced, targets
from cgm_core.text.literals import literal_keys
from schemas import Example
from schemas.checkpoint import EditorShape, GateConfig

HISTORY = (
    "My Aria 700 came broken, order KX-90417.",
    "Sorry! Did the driver leave a card? Try clearing the cache.",
)


@pytest.fixture(scope="module")
def make_editor(backbones):
    def make():
        torch.manual_seed(0)
        shape = EditorShape(phrases=("", "the", "of the", "'s"))
        config = GateConfig(backbone=describe(backbones["bert"]), lora_rank=0, editor=shape)
        return Editor(config).eval()

    return make


@pytest.fixture(scope="module")
def reader(make_editor):
    return Reader(make_editor().tokenizer, 200, 510)


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("does it come in white", "does the Aria 700 come in white"),
        ("It is broken 😡", "The Aria 700 is broken 😡"),
        ("What is its price?", "What is the Aria 700's price?"),
        ("Tried, no luck", "Tried clearing the cache, no luck"),
        ("nope", "nope, the driver didn't leave a card"),
        ("still waiting", "order KX-90417 still waiting"),
        ("in this case?", "in the case of the Aria 700?"),
    ],
)
def test_the_splices_taught_for_a_reference_make_it(reader, text, reference):
    reading = reader.read(Example(HISTORY, text))
    splices = [
        Splice(place, removed, tuple(found[-1] for found in spans), phrases)
        for place, removed, spans, phrases in targets(reading, reference)
    ]
    assert spliced(reading, splices) == reference


def test_an_insert_that_cannot_be_copied_teaches_its_place_alone(reader):
    [target] = targets(reader.read(Example(HISTORY, "is it ok")), "is my shiny new Aria phone ok")
    assert (target.place, target.removed, target.spans) == (1, 1, None)


def test_every_mention_of_a_name_is_a_right_span(reader):
    reading = reader.read(Example(("Ada called.", "Did Ada say why?"), "Who is she?"))
    [target] = targets(reading, "Who is Ada?")
    assert target.spans == ([(0, 0), (4, 4)],)


def test_phrases_are_the_small_words_that_references_add():
    pairs = [("the price?", "the price of the Aria?")] * 2 + [("is it ok", "is my Aria ok")]
    assert common_phrases(pairs) == ("", "of the", "my")


def test_a_span_survives_its_index():
    assert [span_at(span_index(*span)) for span in [(0, 0), (3, 14)]] == [(0, 0), (3, 14)]


def test_a_typed_separator_stays_text(make_editor):
    editor = make_editor()
    reading = editor.reader.read(Example(("a <|endoftext|> b",), "c <|endoftext|>"))
    assert reading.ids.count(editor.tokenizer.sep_token_id) == 3


@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
def test_a_review_is_the_same_alone_in_a_batch_and_on_the_plain_encoder(
    make_editor, examples, precision
):
    plain, tuned = make_editor(), make_editor()
    tuned.prepare(torch.device("cpu"), precision)
    together, wanted = tuned.review(examples), plain.review(examples)
    for example, batched, exact in zip(examples, together, wanted, strict=True):
        [alone] = tuned.review([example])
        assert batched.scores == pytest.approx(alone.scores, abs=2e-3)
        assert batched.scores == pytest.approx(exact.scores, abs=0.02)
        if precision == "fp32":
            texts = {review.proposal.text for review in (alone, batched, exact)}
            assert len(texts) == 1


def test_any_text_is_reviewed_and_no_id_is_copied_in_part(make_editor):
    random, editor = Random(0), make_editor()
    words = ["Ada", "it", ".", "\n", "😀", "\u200b", "x" * 300]
    ids = ["KX-90417", "a@b.co", "$3.50"]

    def said(pieces):
        return " ".join(random.choices(pieces, k=random.choice([0, 1, 3, 8, 200])))

    examples = [Example((said(words + ids), said(ids)), said(words)) for _ in range(30)]
    rewrites = [review.proposal.text for review in editor.review(examples)]
    assert set().union(*map(literal_keys, rewrites)) == literal_keys(" ".join(ids))
    lessons = [editor.lesson(e, "full", GateScores(1, 1), f"Ada {e.text}") for e in examples]
    assert editor.loss(lessons).isfinite()


def test_only_turns_in_need_get_a_proposal(make_editor, examples):
    editor = make_editor()
    middle = sorted(review.scores.need for review in editor.review(examples))[2]
    assert sum(bool(review.proposal) for review in editor.review(examples, min_need=middle)) == 3


def test_a_turn_has_the_same_relevance_with_a_proposal_and_without(make_editor, examples):
    editor = make_editor()
    proposed, bare = editor.review(examples), editor.review(examples, min_need=2)
    assert any(review.relevance for review in bare)
    assert [review.relevance for review in bare] == [r.relevance for r in proposed]

"""Expected values are worked by hand, or are those of sacreBLEU and rouge-score themselves."""

import json
from collections import Counter
from statistics import mean

import pytest
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU

from cgm_core import metrics
from cgm_core.metrics import Prediction
from cgm_core.metrics.basics import RunPrediction
from tests.made_rewrites import turn

ENGLISH = [
    ("Where is it?", "Where is the Golden Wok?", "where is the golden wok ?"),
    ("And the price?", "And the price of the Wok?", "And the price of Golden Wok food?"),
    ("Thanks.", "Thanks for the Wok.", "Thanks."),
    ("Bye, then.", "Bye, then.", "Bye, then."),
]
CHINESE = [
    ("她是歌手", "板泉井水是歌手", "板泉井水是歌手"),
    ("为什么", "为什么喜欢", "为什么喜欢这部电影"),
    ("ok", "ok", "ok"),
]


def figures(turns):
    counts = Counter()
    for texts in turns:
        counts.update(metrics.count(Prediction(*texts)))
    return {figure.metric: figure for figure in metrics.figures(counts)}


def values(turns):
    return {metric: figure.value for metric, figure in figures(turns).items()}


def test_exact_match_ignores_case_and_spacing_and_splits_by_need():
    found = figures(ENGLISH)
    assert found["exact_match"][1:3] == (50, 4)
    assert found["exact_match_needed"][1:3] == (50, 2)
    assert values(ENGLISH[1:3])["needless_rewrites"] == 100
    assert values(ENGLISH[2:])["exact_match_complete"] == 50


def test_exact_match_counts_punctuation():
    assert values([("Why?", "Why not", "Why not?")])["exact_match"] == 0


def test_restored_words_are_pooled_and_punish_a_needless_rewrite():
    # Added: 3 + 3 (of, the, wok) + 3. Wanted: 3 + 4. Hits: 3 + 2 (of, wok).
    found = values(ENGLISH)
    assert found["restored_precision"] == pytest.approx(100 * 5 / 9)
    assert found["restored_recall"] == pytest.approx(100 * 5 / 7)
    assert found["restored_f1"] == pytest.approx(100 * 10 / 16)


def test_restoration_compares_ngrams_with_a_new_word_and_skips_complete_turns():
    found = figures([("a b", "a x b", "a x y b"), ("c", "c z", "c")])
    assert found["restoration_f1"][1:3] == (pytest.approx(100 * 2 / 3), 1)  # x | x, y
    assert found["restoration_f2"].value == pytest.approx(100 * 2 / 5)  # ax, xb | ax, xy, yb
    assert found["restoration_f3"].value == 0  # axb | axy, xyb


def test_rouge_l_of_restored_words_minds_their_order():
    found = figures([("a b", "a z y x b", "a x y z b"), ("c", "c", "c")])
    assert found["restored_rouge_l"][1:3] == (pytest.approx(100 / 3), 1)


@pytest.mark.parametrize(("turns", "tokenizer"), [(ENGLISH, "13a"), (CHINESE, "zh")])
@pytest.mark.parametrize(("metric", "order"), [("bleu_1", 1), ("bleu_2", 2), ("bleu", 4)])
def test_bleu_is_sacrebleus_corpus_score(turns, tokenizer, metric, order):
    _, rewrites, references = zip(*turns, strict=True)
    bleu = BLEU(lowercase=True, tokenize=tokenizer, max_ngram_order=order)
    expected = bleu.corpus_score(rewrites, [references]).score
    assert figures(turns)[metric] == (metric, expected, len(turns), str(bleu.get_signature()))


@pytest.mark.parametrize("kind", ["1", "2", "L"])
def test_rouge_is_rouge_scores_mean_on_english(kind):
    scorer = RougeScorer([f"rouge{kind}"])
    scores = [scorer.score(reference, rewrite)[f"rouge{kind}"] for _, rewrite, reference in ENGLISH]
    expected = 100 * mean(score.fmeasure for score in scores)
    assert values(ENGLISH)[f"rouge_{kind.lower()}"] == pytest.approx(expected)


def test_rouge_l_takes_a_turn_of_50_000_words():
    words = [f"w{n}" for n in range(50_000)]
    text, reference = " ".join(words[::2]), " ".join(words)
    assert values([(text, text, reference)])["rouge_l"] == pytest.approx(100 * 2 / 3)


def test_no_two_metrics_share_a_key_or_a_name():
    row = turn("Who?", "Who is Bo?", reference="Who is Bo?", same_domain=True, domain="a")
    prediction = RunPrediction(row.text, row.rewrite, row.reference, row, "b")
    families = (*metrics._FAMILIES, *metrics._RUN_FAMILIES)
    keys = [key for family in families for key in family.count(prediction)]
    names = [figure.metric for family in families for figure in family.figures({})]
    assert len(set(keys)) == len(keys) and len(set(names)) == len(names)


def test_rouge_keeps_korean_and_chinese():
    assert values([("얼마예요", "요금은 얼마예요", "인터넷 요금은 얼마예요")])["rouge_1"] == 80
    assert values([("好", "很好", "他很好")])["rouge_1"] == 80


def test_a_figure_that_does_not_apply_is_none():
    assert set(values([]).values()) == {None}
    complete = values(ENGLISH[3:])
    for metric in ("exact_match_needed", "restored_f1", "restoration_f1", "restored_rouge_l"):
        assert complete[metric] is None


def test_an_empty_rewrite_scores_zero():
    found = values([("Why?", "", "Why not?")])
    assert found["bleu"] == found["rouge_l"] == found["restored_f1"] == 0


def test_changing_nothing_scores_the_known_bleu_on_the_restaurant_test(shared_data):
    lines = (shared_data / "labelled/camrest.test.jsonl").read_text("utf-8").splitlines()
    labelled = [row for row in map(json.loads, lines) if row.get("reference")]
    found = values((row["text"], row["text"], row["reference"]) for row in labelled)
    assert round(found["bleu"], 1) == 78.1

from random import Random

import pytest

from pipelines.clustering.model import fit_topics
from pipelines.clustering.questions import questions_of, vectors
from pipelines.clustering.sampling import merge_samples
from schemas import Term
from schemas.errors import InputError
from tests.made_rewrites import dialogue, reply, turn
from tests.made_topics import SUBJECTS, count_words, dialogues

SAMPLE = [questions_of(turns) for turns in dialogues()]


def topics_of(*turns):
    questions = questions_of(dialogue("new", *turns))
    return fit_topics(SAMPLE, count_words).clusters.assign(vectors(questions, count_words))


def test_the_subjects_are_found_named_and_numbered_by_size():
    model = fit_topics(SAMPLE, count_words)
    assert [set(words[:3]) for words in model.words] == [set(each.split()) for each in SUBJECTS]
    for subject, typical in zip(SUBJECTS, model.typical, strict=True):
        assert len(typical) >= 3 and all(text.startswith(subject) for text in typical)


def test_a_turn_takes_its_neighbours_topic_until_the_domain_changes():
    parcel = turn("Hello"), turn("parcel courier late", same_domain=True)
    router = turn("router wifi", same_domain=False), turn("Yes", same_domain=True)
    assert topics_of(*parcel, *router) == [1, 1, 3, 3]


def test_context_brings_in_what_only_the_assistant_said():
    context = Term("refund", 0.5), Term("invoice", 0.4)
    assert topics_of(turn("Hello"), turn("Yes", same_domain=True, context=context)) == [2, 2]


@pytest.mark.parametrize("texts", [["Hello"], ["Hello"] * 9, ["@shop"], ["parcel", "router"]])
def test_a_tiny_log_has_a_topic_for_each_distinct_turn(texts):
    sample = [questions_of([turn(text, dialogue_id=str(at))]) for at, text in enumerate(texts)]
    assert len(fit_topics(sample, count_words).words) == len(set(texts))
    with pytest.raises(InputError, match="--topics 3 is more than"):
        fit_topics(sample, count_words, 3)


def test_no_secret_is_shown():
    said = dialogue("d", reply("Your password?"), turn("sunshine"), turn("Is sunshine weak?"))
    assert [each.rewrite for each in questions_of(said)] == ["[SECRET]", "Is [SECRET] weak?"]


def test_the_sample_is_bounded_and_the_same_however_it_is_split():
    whole = merge_samples([SAMPLE], 10)
    assert sum(map(len, whole)) == 12
    for seed in range(5):
        mixed = Random(seed).sample(SAMPLE, len(SAMPLE))
        assert merge_samples([merge_samples([mixed[at::3]], 10) for at in range(3)], 10) == whole

from dataclasses import replace
from random import Random

import pytest

from cgm_core.training.data.augmentation import Augmenter
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.data.lessons import Group, Mix, Teacher
from cgm_core.training.data.samples import Sample, samples_of
from cgm_core.training.data.self_made import label_dialogue
from cgm_core.verification.rules import is_faithful
from schemas import Turn
from schemas.checkpoint import CheckpointConfig
from schemas.errors import InputError
from schemas.recipe import Augmentation, Recipe
from tests import tiny

DIALOGUES = [[Turn(**turn) for turn in tiny.dialogue(name, name)] for name in tiny.NAMES]


def chat(name, *said):
    return [
        Turn(
            dialogue_id=name,
            turn_index=index,
            role=("user", "assistant")[index % 2],
            text=text,
            reference=reference,
            domain=domain,
        )
        for index, (text, reference, domain) in enumerate(said)
    ]


TRIP = chat(
    "trip",
    ("Book flight 4821 to Porto.", None, "flights"),
    ("Done.", None, "flights"),
    ("Find a hotel there.", "Find a hotel in Porto.", "hotels"),
    ("Try Casa Azul.", None, None),
    ("Show me my bank balance now.", "Show me my bank balance now.", "bank"),
)


def test_a_new_subject_is_a_switch_unless_it_points_back():
    hotel, bank = samples_of([TRIP], window=2)
    assert (hotel.same_domain, bank.same_domain) == (True, False)
    assert bank.history == ("Find a hotel in Porto.", "Try Casa Azul.")
    assert bank.raw_history == ("Find a hotel there.", "Try Casa Azul.")


def test_the_dev_split_is_by_dialogue_and_ignores_order():
    recipe = Recipe(sources=[{"input": "logs"}])
    corpus = Corpus.read(recipe, lambda _: DIALOGUES)
    [(_, training)] = corpus.training
    assert len(dev := corpus.dev["full"]) == 1 and sorted(training + dev, key=str) == DIALOGUES
    assert Corpus.read(recipe, lambda _: DIALOGUES[::-1]) == corpus


def test_logs_without_references_are_refused():
    with pytest.raises(InputError, match="logs has no turn with a reference"):
        Corpus.read(Recipe(sources=[{"input": "logs"}]), lambda _: [TRIP[:2]])


def test_a_name_that_the_history_holds_makes_an_example():
    said = ["Fly me to Porto in March.", "Done.", "I need a hotel in Porto.", "Ok.", "Go in March."]
    labelled = label_dialogue(chat("d", *((text, None, None) for text in said)))
    assert [(turn.text, turn.reference) for turn in labelled if turn.reference] == [
        ("I need a hotel there.", "I need a hotel in Porto.")
    ]


@pytest.mark.parametrize("change", Augmentation.model_fields)
def test_each_augmentation_changes_samples_and_keeps_them_faithful(change):
    pool = list(samples_of([*DIALOGUES, TRIP], window=6, policy="minimal"))
    augment = Augmenter(Augmentation(**{change: 1}), pool, Random(0))
    changed = [augment(sample) for sample in pool * 3]
    assert changed != pool * 3
    assert all(is_faithful(sample.example, sample.reference) for sample in changed)
    assert not any(sample.needs_rewrite for sample in changed if not sample.same_domain)


def test_a_turn_that_points_back_is_never_a_stray_one():
    augment = Augmenter(Augmentation(stray_turn=1), list(samples_of(DIALOGUES, 6)), Random(0))
    said = ("Is it near the old harbour?", "How much is the late checkout?")
    pointing, elliptical = (Sample(("Casa Azul.",), (), s, f"Casa Azul: {s}", "d") for s in said)
    assert augment(pointing) == pointing
    stray = augment(elliptical)
    assert (stray.text, stray.reference, stray.same_domain) == (said[1], said[1], False)
    assert stray.history != elliptical.history


@pytest.mark.parametrize(("enforce", "lessons"), [(True, 1), (False, 3)])
def test_references_that_invent_are_taught_only_without_the_rule(make_model, enforce, lessons):
    dialogue = list(DIALOGUES[0])
    dialogue[2] = replace(dialogue[2], reference="Who is Zed?")
    config = CheckpointConfig(
        generator={"backbone": {"name": "tiny", "sha256": ""}}, faithfulness={"enforce": enforce}
    )
    mix = Mix([Group(list(samples_of([dialogue], 2)), 1)], Augmentation(), seed=0)
    assert len(Teacher(config, make_model()).for_generator(mix)) == lessons


def test_the_generator_can_be_kept_to_turns_that_need_a_rewrite(make_model):
    config = CheckpointConfig(generator={"backbone": {"name": "tiny", "sha256": ""}})
    mix = Mix([Group(list(samples_of(DIALOGUES, 2)), 2, complete_share=0)], Augmentation(), seed=0)
    lessons = Teacher(config, model := make_model()).for_generator(mix)
    taught = sorted(model.prompter.decode(list(lesson.target)) for lesson in lessons)
    assert taught == sorted(f"Who is {name}?" for name in tiny.NAMES * 2)


def test_a_sample_holds_what_the_model_will_read():
    said = [("@shop my kettle leaks", None), ("Since when? ^JK", None)]
    said += [("@shop it began today", "@shop the leak began today")]
    [sample] = samples_of([chat("d", *((*pair, None) for pair in said))], 2, focus=True)
    assert sample.history == ("my kettle leaks", "Since when?")
    assert (sample.text, sample.reference) == ("it began today", "the leak began today")

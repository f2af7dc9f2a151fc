"""What a recipe's settings do to the lessons of the transcript model."""

from dataclasses import replace

import pytest

from cgm_core.generators.transcript.prompter import TranscriptPrompter
from cgm_core.training.data.samples import samples_of
from cgm_core.training.data.transcripts import TranscriptTeacher
from schemas.checkpoint import CheckpointConfig
from schemas.recipe import Augmentation, GeneratorRecipe, Source
from tests import tiny
from tests.cgm_core.training.test_data import DIALOGUES, TRIP, chat

SHAPE = {"backbone": {"name": "tiny", "sha256": ""}, "prompt": "transcript", "window": 6}


@pytest.fixture(scope="module")
def taught():
    """Gives each branch as the text of its prompt and target."""
    prompter = TranscriptPrompter(
        tiny.tokenizer(), CheckpointConfig(generator=SHAPE).generator, 512
    )

    def taught(dialogues, enforce=True, complete_share=1, **recipe):
        config = CheckpointConfig(generator=SHAPE, faithfulness={"enforce": enforce}, minimal={})
        pool = list(samples_of(dialogues, 6))
        teacher = TranscriptTeacher(config, prompter, GeneratorRecipe(**recipe), 0, pool)
        source = Source(input="logs", policy="minimal", complete_share=complete_share)
        return [
            prompter.decode([*branch.prompt.ids, *branch.target])
            for lesson in teacher.lessons(source, dialogues, 1)
            for branch in lesson.branches
        ]

    return taught


@pytest.mark.parametrize("change", Augmentation.model_fields)
def test_each_augmentation_changes_lessons_and_loses_none(taught, change):
    dialogues = [*DIALOGUES, *[TRIP] * 4]
    plain, changed = taught(dialogues), taught(dialogues, augmentation={change: 1})
    assert changed != plain and len(changed) == len(plain)


def test_a_shorter_window_keeps_its_speakers(taught):
    turns = chat("d", *((text, None, None) for text in ("Hi.", "Hello.", "Hm.", "Ask Bo.", "Ok.")))
    asked = replace(turns[-1], text="Who is he?", reference="Who is Bo?")
    [lesson] = taught([[*turns, asked]], augmentation={"short_window": 1})
    assert lesson.splitlines()[1:-1] == ["Agent: Ask Bo.", "User: Ok.", "User: Who is he?"]


@pytest.mark.parametrize(("enforce", "lessons"), [(True, 1), (False, 3)])
def test_references_that_invent_are_taught_only_without_the_rule(taught, enforce, lessons):
    dialogue = list(DIALOGUES[0])
    dialogue[2] = replace(dialogue[2], reference="Who is Zed?")
    assert len(taught([dialogue], enforce)) == lessons


@pytest.mark.parametrize(("share", "lessons"), [(1, 1), (0.999, 0)])
def test_a_long_complete_turn_is_left_out_only_where_a_share_is_asked_for(taught, share, lessons):
    text = "Thanks. " * 20
    dialogue = chat("d", ("Hi.", None, None), ("Hello.", None, None), (text, text, None))
    assert len(taught([dialogue], complete_share=share)) == lessons

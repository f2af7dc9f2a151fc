"""A tiny verifier, taught that "Who is today?" is wrong, on the tiny checkpoint."""

from random import Random

import pytest
import torch

from cgm_core import Edit, Rewriter
from cgm_core.candidates import Candidate
from cgm_core.checkpoint.contents import read_config
from cgm_core.kernels.deberta import Layout, encode
from cgm_core.kernels.int8 import has_int8
from cgm_core.rewriting.models import Checkpoint
from cgm_core.text.edits import apply_edits
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.data.corruption import corrupted
from cgm_core.training.data.verdicts import Verdicts
from cgm_core.training.run import train
from cgm_core.verification.decision import decide
from cgm_core.verification.examination import Case, Examiner
from schemas import Example
from schemas.checkpoint import Calibration, Faithfulness
from schemas.errors import InputError
from schemas.recipe import Recipe
from tests import tiny

ASKED = Example(("I met Ada today.", "Good."), "Who is that?", (True, False))
ADA, TODAY = (Edit(7, 11, "Ada"),), (Edit(7, 11, "today"),)
DIALOGUES = tiny.numbered_dialogues(tiny.NAMES * 8)
UNTRAINED = {"input": "copy task", "generator_passes": 0, "gate_passes": 0, "dev_share": 0.6}


@pytest.fixture(scope="module")
def folder(tiny_checkpoint, backbones, tmp_path_factory):
    folder = tmp_path_factory.mktemp("verifier")
    recipe = Recipe(
        start_from=str(tiny_checkpoint),
        sources=[UNTRAINED],
        verdicts=[str(tiny.write_verdicts(folder / "verdicts.jsonl", tiny.NAMES * 8))],
        verifier={"enabled": True, "backbone": backbones["deberta"], "lora_rank": 0}
        | {"learning_rate": 3e-3, "epochs": 4, "checks": 1, "precision": "fp32"},
        thresholds={"sound": 0.9},
    )
    train(recipe, Corpus.read(recipe, lambda _: DIALOGUES), folder / "model", device="cpu")
    return folder / "model"


@pytest.fixture(scope="module")
def verifier(folder):
    return Checkpoint.load(folder).verifier


def test_the_packed_layers_equal_the_librarys(verifier):
    model, rows = verifier.encoder, [torch.arange(5, 25), torch.arange(40, 47)]
    layouts = [Layout(range(len(r)), [0] * len(r)) for r in rows]
    embedded = torch.cat([model.embeddings(row[None])[0] for row in rows])
    expected = torch.cat([model(row[None]).last_hidden_state[0] for row in rows])
    torch.testing.assert_close(
        encode(model.encoder, embedded, layouts), expected, atol=1e-4, rtol=0
    )


@pytest.mark.skipif(not has_int8(), reason="needs oneDNN")
@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_in_a_narrow_type_it_scores_alike_and_leaves_its_files_whole(folder, verifier, precision):
    turns, quantised = [(ASKED, [ADA, TODAY])], Checkpoint.load(folder).verifier
    [expected] = verifier.score(turns)
    quantised.prepare(torch.device("cpu"), precision)
    [scores] = quantised.score(turns)
    assert scores != expected
    assert [one.sound for one in scores] == pytest.approx([one.sound for one in expected], abs=0.2)
    assert Checkpoint.load(folder).verifier.score(turns) == [expected]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-3), ("bf16", 0.2)])
def test_a_gpu_scores_a_padded_batch_as_the_cpu_does_each_turn(folder, verifier, precision, error):
    longer = Example(("I met Lou, and then Kit.", *ASKED.history), ASKED.text)
    turns, moved = [(ASKED, [ADA]), (longer, [ADA, TODAY])], Checkpoint.load(folder).verifier
    moved.prepare(torch.device("cuda"), precision)
    for scores, expected in zip(moved.score(turns), verifier.score(turns), strict=True):
        assert [s.sound for s in scores] == pytest.approx([s.sound for s in expected], abs=error)


def test_a_score_does_not_depend_on_the_other_candidates(verifier):
    [[ada], [today], together] = verifier.score(
        [(ASKED, [ADA]), (ASKED, [TODAY]), (ASKED, [TODAY, ADA])]
    )
    assert [one.sound for one in together] == pytest.approx([today.sound, ada.sound], abs=1e-4)
    assert ada.sound > 0 > today.sound


@pytest.mark.parametrize(
    ("candidates", "status", "edits"),
    [
        (["Who is today?", "Who is Ada?"], "rewritten", ADA),
        (["Who is Zed?", "Who is Ada?"], "rewritten", ADA),
        (["Who is today?"], "abstained", TODAY),
    ],
)
def test_the_verifier_picks_among_candidates_or_withholds(verifier, candidates, status, edits):
    generated = tuple(Candidate(text, (0.9 / n,)) for n, text in enumerate(candidates, 1))
    [findings] = Examiner(Faithfulness(), verifier).examine(
        [Case(ASKED, ASKED, generated=generated)]
    )
    decision = decide(
        findings, Calibration(without_gate={"changed.verifier": 1}, min_confidence=0.5)
    )
    assert (decision.status, decision.finding.edits) == (status, edits)


def test_it_is_saved_and_calibrated_with_the_checkpoint(folder):
    assert read_config(folder).calibration.with_gate["changed.verifier"] > 0
    assert Rewriter.load(folder).rewrite(ASKED.history, ASKED.text).rewrite == "Who is Ada?"


def test_an_llms_rewrite_gets_its_confidence(folder, llm):
    rewriter = Rewriter.load(folder, **llm.settings, llm_below=1, check_llm=False, min_confidence=0)
    confidences = []
    for answer in "Who is Ada?", "Who is today?":
        llm.respond = lambda call, answer=answer: answer
        confidences.append(rewriter.rewrite(ASKED.history, ASKED.text).confidence)
    assert confidences[0] > 0.5 > confidences[1]


@pytest.mark.parametrize(("least", "is_taken"), [(None, False), (0, True)])
def test_by_default_a_doubtful_rewrite_of_an_llms_is_not_taken(folder, llm, least, is_taken):
    settings = {"llm_below": 1, "check_llm": False, "min_confidence": least}
    llm.respond = lambda call: "Who is today?"
    row = Rewriter.load(folder, **llm.settings, **settings).rewrite(ASKED.history, ASKED.text)
    assert (row.rewrite == "Who is today?") == is_taken


def test_a_given_threshold_withholds_an_llms_rewrite(folder, llm):
    settings = {"llm_below": 1, "check_llm": False, "min_confidence": 1}
    llm.respond = lambda call: "Who is today?"
    row = Rewriter.load(folder, **llm.settings, **settings).rewrite(ASKED.history, ASKED.text)
    assert (row.status, row.reason, row.rewritten_by) == ("abstained", "low_confidence", "llm")
    assert (row.rewrite, row.candidate) == (ASKED.text, "Who is today?")


def test_going_on_without_verdicts_keeps_the_verifier_and_its_calibration(folder, tmp_path):
    recipe = Recipe(start_from=str(folder), sources=[UNTRAINED])
    train(recipe, Corpus.read(recipe, lambda _: DIALOGUES), tmp_path, device="cpu")
    assert read_config(tmp_path).calibration == read_config(folder).calibration
    weights = "verifier.safetensors"
    assert (tmp_path / weights).read_bytes() == (folder / weights).read_bytes()


def test_a_new_generator_is_calibrated_anew(folder, backbones, tmp_path):
    generator = {"backbone": backbones["llama"], "prompt": "transcript"}
    recipe = Recipe(start_from=str(folder), sources=[UNTRAINED], generator=generator)
    train(recipe, Corpus.read(recipe, lambda _: DIALOGUES[:45]), tmp_path, device="cpu")
    assert read_config(tmp_path).calibration.with_gate != read_config(folder).calibration.with_gate


def test_a_bad_verdict_names_its_line(tmp_path):
    path = tiny.write_verdicts(tmp_path / "verdicts.jsonl", ["Ada", "Bo"])
    path.write_text("great".join(path.read_text().rsplit("wrong", 1)))
    with pytest.raises(InputError, match="line 2: verdict"):
        Verdicts.read([str(path)])


def test_a_reference_is_spoilt_in_each_way_that_it_allows():
    example = Example(("Is the light on the router red? Check the cable.",), "no, see the photo")
    edit = Edit(3, 3, " the light is not on,")
    made = (corrupted(example, edit, Random(seed)) for seed in range(60))
    assert {(apply_edits(example.text, [one]), verdict) for one, verdict in made} == {
        ("no, see the the light is not on photo", "garbled"),
        ("no, the light not on, see the photo", "garbled"),
        ("no, the router see the photo", "wrong"),
        ("no, the cable see the photo", "wrong"),
        ("no, the light is on, see the photo", "wrong"),
    }

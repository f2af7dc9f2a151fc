import dataclasses
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from pydantic import ValidationError

from cgm_core import Edit, Rewriter, Turn
from cgm_core.gate.classifier import Gate, GateScores, Review
from cgm_core.generators.cgm.speculative import SpeculativeDecoder
from cgm_core.generators.search.tokens import Decoded
from cgm_core.rewriting.models import Checkpoint
from schemas import Example
from schemas.checkpoint import Calibration, Faithfulness
from schemas.errors import InputError
from schemas.settings import RewriteSettings
from tests import tiny

MET_ADA = ["I met Ada today.", "Good."]


@pytest.fixture(scope="module")
def rewriter(tiny_checkpoint):
    return Rewriter.load(tiny_checkpoint, device="cpu", precision="fp32")


@pytest.fixture(scope="module")
def in_english(rewriter):
    config = rewriter._checkpoint.config.model_copy(
        update={"faithfulness": Faithfulness(language="en")}
    )
    return Rewriter(dataclasses.replace(rewriter._checkpoint, config=config), RewriteSettings())


def turns(name, **changes):
    return [Turn(**turn | changes) for turn in tiny.dialogue(name, name)]


def said(*messages):
    return [
        Turn(dialogue_id="d", turn_index=index, role=role, text=text)
        for index, (role, text) in enumerate(messages)
    ]


def outcome(result):
    return result.status, result.reason, result.rewrite


def script(monkeypatch, rewriter, candidate, ended=True, chance=0.9, unchanged=None):
    """Make the generator answer `candidate`; gives the list of the prompts that it is asked."""
    ids, asked, waiting = rewriter._checkpoint.generator.prompter.encode(candidate), [], []
    output = Decoded(ids, (chance,) * (len(ids) + ended), unchanged)
    monkeypatch.setattr(
        SpeculativeDecoder, "submit", lambda _, p: (asked.append(p), waiting.append(p))
    )
    monkeypatch.setattr(SpeculativeDecoder, "advance", lambda _: [(waiting.pop(), (output,))])
    return asked


def test_a_tiny_model_learns_the_copy_task(rewriter):
    results = rewriter.rewrite_dialogues(turns(name) for name in tiny.NAMES)
    assert [dialogue[2].rewrite for dialogue in results] == [f"Who is {n}?" for n in tiny.NAMES]


def test_every_turn_gets_a_result(rewriter):
    [results] = rewriter.rewrite_dialogues([turns("Bo")])
    assert [outcome(result) for result in results] == [
        ("unchanged", "no_history", "I met Bo today."),
        ("skipped", "role", "Good."),
        ("rewritten", None, "Who is Bo?"),
        ("skipped", "role", "A friend."),
        ("unchanged", "complete", "Thanks."),
    ]
    assert results[2].edits == (Edit(7, 11, "Bo", source_turn=0),)
    assert results[2].predicted_type == "anaphora"
    assert results[4].confidence is None and results[4].same_domain is True


@pytest.mark.parametrize(
    ("mode", "expected"), [("resolved", "Who is Bo?"), ("raw", "Who is that?"), ("gold", "Gold")]
)
def test_a_later_turn_sees_the_earlier_one_as_the_mode_says(tiny_checkpoint, mode, expected):
    dialogue = turns("Bo")
    dialogue[2] = dataclasses.replace(dialogue[2], reference="Gold")
    [results] = Rewriter.load(tiny_checkpoint, history=mode).rewrite_dialogues([dialogue])
    assert results[4].history == (expected, "A friend.")


def test_labels_never_reach_the_model(rewriter):
    labelled = turns("Cy", reference="Who is Ed?", domain="x", utterance_type="others")
    [with_labels], [without] = map(
        rewriter.rewrite_dialogues, [[labelled], [turns("Cy", reference=None)]]
    )
    assert [(r.rewrite, r.history, r.confidence) for r in with_labels] == [
        (r.rewrite, r.history, r.confidence) for r in without
    ]


def test_a_batch_gives_what_its_members_give_alone_also_from_threads(rewriter):
    dialogues = [turns(name) for name in tiny.NAMES]
    together = [r for dialogue in rewriter.rewrite_dialogues(dialogues) for r in dialogue]
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(rewriter.rewrite_dialogues, ([dialogue] for dialogue in dialogues))
        alone = [r for [dialogue] in runs for r in dialogue]
    assert list(map(outcome, together)) == list(map(outcome, alone))
    assert [r.confidence for r in together] == pytest.approx(
        [r.confidence for r in alone], abs=1e-3
    )


def test_one_call_rewrites_one_turn(rewriter):
    assert rewriter.rewrite(MET_ADA, "Who is that?").rewrite == "Who is Ada?"
    assert rewriter.rewrite([], "Who is that?").reason == "no_history"
    with pytest.raises(TypeError, match="list of strings"):
        rewriter.rewrite("I met Ada today.", "Who is that?")


def test_turns_that_cannot_be_rewritten_pass_through(rewriter):
    long = "word " * 400
    dialogue = said(("system", "Be kind"), ("user", " "), ("tool", "{}"), ("user", long))
    progress = []
    [results, nothing] = rewriter.rewrite_dialogues([dialogue, []], progress.append)
    assert [(r.status, r.reason) for r in results] == [
        ("skipped", reason) for reason in ("role", "empty", "role", "too_long")
    ]
    assert results[3].rewrite == long
    assert nothing == [] and sum(progress) == 4


def test_assistants_turns_are_rewritten_on_request(tiny_checkpoint):
    dialogue = said(("assistant", MET_ADA[0]), ("user", "Good."), ("assistant", "Who is that?"))
    rewriter = Rewriter.load(tiny_checkpoint, rewrite_roles=["assistant"])
    [results] = rewriter.rewrite_dialogues([dialogue])
    assert [r.status for r in results] == ["unchanged", "skipped", "rewritten"]


def test_a_doubtful_rewrite_is_withheld_and_stays_out_of_the_history(tiny_checkpoint):
    [results] = Rewriter.load(tiny_checkpoint, min_confidence=1).rewrite_dialogues([turns("Di")])
    assert outcome(results[2]) == ("abstained", "low_confidence", "Who is that?")
    assert (results[2].candidate, results[2].edits) == ("Who is Di?", ())
    assert results[4].history[0] == "Who is that?"


@pytest.mark.parametrize(
    ("candidate", "ended", "fault"),
    [
        ("Who is Zed?", True, "adds what was not said: zed"),
        ("Who is Ada", False, "runs out of tokens"),
        ("Who is Ada Ada Ada?", True, "loops: ada"),
        ("Who is Ada.", True, "no longer asks"),
        ("", True, "is empty"),
    ],
)
def test_an_unfaithful_candidate_is_withheld(rewriter, monkeypatch, candidate, ended, fault):
    script(monkeypatch, rewriter, candidate, ended)
    result = rewriter.rewrite(MET_ADA, "Who is that?")
    assert outcome(result) == ("abstained", "unfaithful", "Who is that?")
    assert (result.candidate, result.fault, result.confidence) == (candidate, fault, 0)


@pytest.mark.parametrize(
    ("history", "secret"),
    [
        (["I met Ada, card 4111 1111 1111 1111.", "Good."], "4111 1111 1111 1111"),
        (["I met Ada, card 4111 1111 1111 1111.", "Good."], "4111111111111111"),
        (["Hi.", "What is your password?", "zq7!Kelp", "Good."], "zq7!Kelp"),
        (["My password is Tr0ub4dor&3", "Good."], "Tr0ub4dor"),
        (["I met Ada, card 4111 1111 1111 1111.", "Good."], "4111 1111 1111"),
    ],
)
def test_a_secret_is_copied_into_no_column(rewriter, monkeypatch, history, secret):
    scores = GateScores(same_domain=0.9, need=0.9)
    monkeypatch.setattr(Gate, "review", lambda _, batch, **__: [Review(e, scores) for e in batch])
    script(monkeypatch, rewriter, f"Who is {secret}?")
    result = rewriter.rewrite(history, "Who is that?")
    assert (result.rewrite, result.candidate, result.edits) == ("Who is that?", None, ())
    assert result.reason == "unresolved"
    assert result.context and not any(each.term in secret for each in result.context)


@pytest.mark.parametrize(
    ("history", "text"),
    [
        (["Wer hat Faust geschrieben?", "Goethe."], "Wann starb er?"),
        (["Busco un hotel en Sevilla.", "Le recomiendo el Alfonso."], "¿Y el precio?"),
        ([], "¿Quién escribió la novela Rayuela?"),
        (["谁是梅西", "一个球员"], "他几岁"),
        (["Who wrote Dune?", "Frank Herbert."], "Где он родился?"),
        (["Who wrote Dune?", "Frank Herbert."], "彼はどこで生まれましたか"),
        (["Who wrote Dune?", "Frank Herbert."], "Où est-il né, s'il vous plaît ?"),
    ],
)
def test_a_turn_in_another_language_is_skipped(in_english, history, text):
    assert outcome(in_english.rewrite(history, text)) == ("skipped", "language", text)


@pytest.mark.parametrize(
    ("history", "text"),
    [
        (["Gabriel García Márquez?", "A novelist."], "When was he born?"),
        ([], "Hello"),
        ([], "pandas cumsum"),
        ([], "hello, order status pls"),
        (["Your name, please?"], "Chloe Zhang"),
    ],
)
def test_a_short_turn_or_a_foreign_name_is_not_another_language(in_english, history, text):
    assert in_english.rewrite(history, text).status != "skipped"


def test_an_output_that_is_not_a_number_fails(rewriter, monkeypatch):
    script(monkeypatch, rewriter, "Who is Ada?", chance=math.nan)
    assert rewriter.rewrite(MET_ADA, "Who is that?").status == "failed"


def test_identical_prompts_are_decoded_once(rewriter, monkeypatch):
    asked = script(monkeypatch, rewriter, "Who is Ada?")
    results = rewriter.rewrite_dialogues([turns("Ada")] * 5)
    assert [dialogue[2].rewrite for dialogue in results] == ["Who is Ada?"] * 5
    assert len(asked) == 1


def test_a_switch_of_domain_drops_the_history(tiny_checkpoint, monkeypatch):
    def switched(_, batch, **options):
        return [Review(example, GateScores(0.1, 0.9)) for example in batch]

    monkeypatch.setattr(Gate, "review", switched)
    rewriter = Rewriter.load(tiny_checkpoint)
    result = rewriter.rewrite(MET_ADA, "Who is that?")
    assert (result.reason, result.same_domain, result.history) == ("no_history", False, ())

    # A checkpoint that may paraphrase still has work to do, on the paper's `@@` prompt.
    lax = rewriter._checkpoint.config.model_copy(
        update={"faithfulness": Faithfulness(enforce=False)}
    )
    rewriter = Rewriter(dataclasses.replace(rewriter._checkpoint, config=lax), RewriteSettings())
    asked = script(monkeypatch, rewriter, "Who is it?")
    assert rewriter.rewrite(MET_ADA, "Who is that?").rewrite == "Who is it?"
    assert asked == [rewriter._checkpoint.generator.prompter.build(Example((), "Who is that?"))]


def calibrated(tiny_checkpoint, **calibration):
    checkpoint = Checkpoint.load(tiny_checkpoint)
    checkpoint.config = checkpoint.config.with_calibration("full", Calibration(**calibration))
    return Rewriter(checkpoint, RewriteSettings())


def test_a_row_says_who_rewrote_it_and_how_likely_that_was_needed(rewriter):
    [[opening, _, rewritten, _, thanks]] = rewriter.rewrite_dialogues([turns("Bo")])
    assert (opening.need, opening.rewritten_by, thanks.rewritten_by) == (None, None, None)
    assert rewritten.rewritten_by == "cgm" and rewritten.need > 0.5 > thanks.need


def test_a_turn_that_needs_a_rewrite_and_gets_none_is_unresolved(rewriter, monkeypatch):
    script(monkeypatch, rewriter, "Who is that?")
    result = rewriter.rewrite(MET_ADA, "Who is that?")
    assert outcome(result) == ("unchanged", "unresolved", "Who is that?")


@pytest.mark.parametrize(
    ("unchanged", "expected"),
    [
        (0.2, ("rewritten", None, 0.8)),
        (0.4, ("unchanged", "unresolved", 0.6)),
        (0.7, ("unchanged", "complete", 0.3)),
    ],
)
def test_an_edit_that_was_insisted_on_counts_by_the_need(
    tiny_checkpoint, monkeypatch, unchanged, expected
):
    by_the_generator = {
        "gate+generator.bias": 0,
        "gate+generator.gate": 0,
        "gate+generator.generator": 1,
    }
    rewriter = calibrated(tiny_checkpoint, need=by_the_generator, min_need_to_edit=0.7)
    script(monkeypatch, rewriter, "Who is Ada?", unchanged=unchanged)
    result = rewriter.rewrite(MET_ADA, "Who is that?")
    assert (result.status, result.reason, round(result.need, 3)) == expected
    assert result.candidate is None


def test_handles_links_and_length_take_no_part(tiny_checkpoint):
    checkpoint = Checkpoint.load(tiny_checkpoint)
    generator = checkpoint.config.generator.model_copy(update={"focus": True})
    checkpoint.config = checkpoint.config.model_copy(update={"generator": generator})
    rewriter = Rewriter(checkpoint, RewriteSettings())
    plain = rewriter.rewrite(MET_ADA, "Who is that?")
    noisy = rewriter.rewrite(
        ["@shop I met Ada today.", "@me Good. ^JK"], "@shop Who is that? https://example.com/a"
    )
    assert noisy.rewrite == "@shop Who is Ada? https://example.com/a"
    assert (noisy.need, noisy.confidence) == (plain.need, plain.confidence)
    assert rewriter.rewrite(MET_ADA, "@shop").reason == "complete"
    assert rewriter.rewrite(MET_ADA, "word " * 400).status != "skipped"


def test_a_policy_that_was_not_taught_is_refused(tiny_checkpoint):
    with pytest.raises(InputError, match="not taught the minimal policy"):
        Rewriter.load(tiny_checkpoint, policy="minimal")


def test_without_the_gate_every_turn_with_history_is_generated(tiny_checkpoint):
    [results] = Rewriter.load(tiny_checkpoint, gate=False).rewrite_dialogues([turns("Bo")])
    assert outcome(results[4]) == ("unchanged", "complete", "Thanks.")
    assert results[4].confidence > 0.5 and results[4].same_domain is None


@pytest.mark.parametrize("model", ["gate", "generator"])
def test_a_turn_that_breaks_a_model_fails_alone(rewriter, monkeypatch, model):
    owner, name = (Gate, "review") if model == "gate" else (SpeculativeDecoder, "_choose")
    working, [poison] = getattr(owner, name), rewriter._checkpoint.generator.prompter.encode("Ed")

    def breaking(self, batch, **options):
        if any("Ed" in str(i) if model == "gate" else poison in i.prompt.ids for i in batch):
            raise RuntimeError("broken")
        return working(self, batch, **options)

    monkeypatch.setattr(owner, name, breaking)
    results = rewriter.rewrite_dialogues(turns(name) for name in ("Ada", "Ed", "Bo"))
    assert [outcome(dialogue[2]) for dialogue in results] == [
        ("rewritten", None, "Who is Ada?"),
        ("failed", "RuntimeError: broken", "Who is that?"),
        ("rewritten", None, "Who is Bo?"),
    ]


@pytest.mark.parametrize("settings", [{"beams": 3}, {"precision": "bf16"}, {"precision": "int8"}])
def test_other_decoders_and_precisions_solve_the_task(tiny_checkpoint, settings):
    rewriter = Rewriter.load(tiny_checkpoint, device="cpu", **settings)
    assert rewriter.rewrite(MET_ADA, "Who is that?").rewrite == "Who is Ada?"


def test_bad_settings_are_refused(tiny_checkpoint):
    with pytest.raises(ValidationError, match="min_confidense"):
        Rewriter.load(tiny_checkpoint, min_confidense=0.5)
    with pytest.raises(InputError, match="no such GPU"):
        Rewriter.load(tiny_checkpoint, device="cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_a_gpu_agrees_with_the_cpu(tiny_checkpoint, rewriter, precision):
    dialogues = [turns(name) for name in tiny.NAMES]
    on_gpu = Rewriter.load(tiny_checkpoint, device="cuda", precision=precision)
    assert [list(map(outcome, d)) for d in on_gpu.rewrite_dialogues(dialogues)] == [
        list(map(outcome, d)) for d in rewriter.rewrite_dialogues(dialogues)
    ]


def test_a_huge_turn_is_never_tokenized_whole(rewriter, monkeypatch):
    prompter, sizes = rewriter._checkpoint.generator.prompter, []
    encode = prompter.encode
    monkeypatch.setattr(prompter, "encode", lambda text: sizes.append(len(text)) or encode(text))
    [results] = rewriter.rewrite_dialogues([said(("user", "word " * 50_000), ("user", "Thanks."))])
    assert [result.reason for result in results] == ["too_long", "complete"]
    assert max(sizes) <= 100_000


def test_the_other_speakers_your_becomes_my(rewriter, monkeypatch):
    script(monkeypatch, rewriter, "Who is your friend?")
    result = rewriter.rewrite(["I met Ada today.", "Good, your friend."], "Who is that?")
    assert result.rewrite == "Who is my friend?"

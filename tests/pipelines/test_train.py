import json
from pathlib import Path

import pytest
from safetensors.torch import load_file

from cgm_core import Rewriter
from cgm_core.checkpoint.contents import fingerprint, read_config
from cgm_core.text.words import plain_words
from cgm_core.training import loop
from cgm_core.training.presets import CGM_PRESETS, LSTM_PRESETS, TRANSFORMER_PRESETS
from pipelines.cli.train_flags import TrainFlags, recipe_of
from pipelines.readers import ReadSettings
from pipelines.readers.labelled import read_labelled
from pipelines.train import main
from tests import tiny
from tests.pipelines.support import run, write_log


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "turns.jsonl"
    turns = [turn for n in tiny.NAMES for i in range(3) for turn in tiny.dialogue(f"{n}{i}", n)]
    path.write_text("".join(json.dumps(turn) + "\n" for turn in turns))
    return str(path)


@pytest.fixture
def train(logs, backbones):
    def run(output, *flags):
        models = ["--backbone", backbones["gpt2"], "--gate-backbone", backbones["bert"]]
        return main(["--input", logs, "--output", str(output), "--max-steps", "6", *models, *flags])

    return run


@pytest.mark.parametrize("preset", CGM_PRESETS)
def test_every_preset_trains_to_a_checkpoint_that_rewrites(train, tmp_path, preset):
    assert train(tmp_path, "--preset", preset, "--no-gate") == 0
    assert CGM_PRESETS[preset].items() <= read_config(tmp_path).generator.model_dump().items()
    assert 0 <= Rewriter.load(tmp_path).rewrite(["I met Bo."], "Who is that?").confidence <= 1


@pytest.mark.parametrize("preset", TRANSFORMER_PRESETS)
def test_every_transformer_preset_learns_to_copy(train, backbones, logs, tmp_path, preset):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text("generator.transformer = { width = 64, decoder_layers = 1 }")
    flags = ["--config", str(recipe), "--preset", preset, "--backbone", backbones["bert"]]
    schedule = ["--max-steps", "150", "--epochs", "20", "--learning-rate", "4e-3"]
    assert train(tmp_path / "model", *flags, *schedule, "--patience", "9", "--no-gate") == 0
    shape = read_config(tmp_path / "model").generator.transformer.model_dump()
    assert (TRANSFORMER_PRESETS[preset]["transformer"] | {"width": 64}).items() <= shape.items()
    rewriter = Rewriter.load(tmp_path / "model", min_confidence=0, precision="fp32")
    for name in ("Bo", "Ada"):
        result = rewriter.rewrite([f"I met {name} today.", "Good."], "Who is that?")
        if preset == "t-gen":  # with no pointer, so few steps teach that a name is due, not which
            assert plain_words(result.candidate or result.rewrite)[2].title() in tiny.NAMES
        else:
            assert result.rewrite == f"Who is {name}?"


@pytest.mark.parametrize("preset", LSTM_PRESETS)
def test_every_lstm_preset_learns_whom_a_turn_means(logs, tmp_path, preset):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        "generator.transformer = { width = 64, encoder_layers = 1, decoder_layers = 1 }"
    )
    flags = ["--config", str(recipe), "--preset", preset, "--input", logs, "--no-gate"]
    epochs = "20" if preset == "l-gen" else "10"  # it has to learn each name
    schedule = ["--max-steps", "120", "--epochs", epochs, "--learning-rate", "1e-2"]
    assert main([*flags, *schedule, "--patience", "9", "--output", str(tmp_path / "model")]) == 0
    assert any("lstm" in name for name in load_file(tmp_path / "model/generator.safetensors"))
    rewriter = Rewriter.load(tmp_path / "model", min_confidence=0)
    for name in ("Bo", "Ada"):
        result = rewriter.rewrite([f"I met {name} today.", "Good."], "Who is that?")
        assert result.rewrite.lower() == f"who is {name.lower()}?"
    assert rewriter.rewrite(["Who is Bo?", "A friend."], "Thanks.").status == "unchanged"


def test_an_encoder_is_refused_as_a_causal_backbone(train, backbones, tmp_path, capsys):
    assert train(tmp_path, "--backbone", backbones["bert"]) == 2
    assert "another kind of model" in capsys.readouterr().err


def test_another_programs_run_file_does_not_hide_the_logs(tmp_path):
    write_log(tmp_path / "log.jsonl", tiny.dialogue("a", "Bo"))
    write_log(tmp_path / "run.json", [{"dialogue_id": "b", "text": "Hello."}])
    assert len(read_labelled(str(tmp_path), ReadSettings(), print)) == 2


def test_a_runs_rewrites_serve_as_labels(tiny_checkpoint, tmp_path):
    rows = [
        turn | {"reference": None} for turn in tiny.dialogue("a", "Bo") + tiny.dialogue("b", "Cy")
    ]
    rows[7]["reference"] = "Who is Cy today?"
    log = write_log(tmp_path / "log.jsonl", rows)

    def references(*flags):
        assert run(log, tmp_path / "run", tiny_checkpoint, "--overwrite", *flags) == 0
        dialogues = read_labelled(str(tmp_path / "run"), ReadSettings(), said.append)
        return {turns[0].dialogue_id: [turn.reference for turn in turns] for turns in dialogues}

    said = []
    assert references() == {
        "a": ["I met Bo today.", None, "Who is Bo?", None, "Thanks."],
        "b": ["I met Cy today.", None, "Who is Cy today?", None, "Thanks."],
    }
    assert said[0].startswith("5 turns of")
    assert references("--min-confidence", "1")["a"][2] is None


@pytest.mark.parametrize("saves_before_the_kill", [3, 10])
def test_a_killed_run_resumes_to_the_same_weights(
    train, tmp_path, monkeypatch, saves_before_the_kill
):
    assert train(tmp_path / "unbroken") == 0
    save, learn, saves, steps = loop.Loop._save, loop.Loop._learn, [], []

    def dying(self):
        save(self)
        saves.append(1)
        if len(saves) == saves_before_the_kill:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(loop.Loop, "_save", dying)
    monkeypatch.setattr(loop.Loop, "_learn", lambda *given: (steps.append(1), learn(*given)))
    assert train(tmp_path / "broken", "--overwrite") == 1
    assert not (tmp_path / "broken/config.json").exists()
    assert train(tmp_path / "broken", "--overwrite") == 0
    assert fingerprint(tmp_path / "broken") == fingerprint(tmp_path / "unbroken")
    assert len(steps) == 12


def test_a_checkpoint_is_replaced_only_on_request(train, tmp_path, capsys):
    assert train(tmp_path) == 0
    first = fingerprint(tmp_path)
    assert train(tmp_path) == 0
    assert train(tmp_path, "--seed", "1") == 2
    assert "--overwrite" in capsys.readouterr().err
    assert fingerprint(tmp_path) == first
    assert train(tmp_path, "--seed", "1", "--overwrite") == 0
    assert fingerprint(tmp_path) != first


def test_a_run_that_fails_leaves_the_earlier_checkpoint_and_allows_a_retry(train, tmp_path):
    diverging = ["--learning-rate", "1e30", "--lora-rank", "0"]
    assert train(tmp_path, *diverging) == 2
    assert train(tmp_path) == 0
    first = fingerprint(tmp_path)
    assert train(tmp_path, *diverging, "--overwrite") == 2
    assert fingerprint(tmp_path) == first


def test_going_on_keeps_the_parent_if_training_does_harm(logs, tiny_checkpoint, tmp_path):
    flags = ["--input", logs, "--dev", logs, "--from", str(tiny_checkpoint), "--max-steps", "2"]
    assert main([*flags, "--learning-rate", "0.5", "--output", str(tmp_path)]) == 0
    assert read_config(tmp_path).calibration.with_gate
    result = Rewriter.load(tmp_path).rewrite(["I met Bo today.", "Good."], "Who is that?")
    assert result.rewrite == "Who is Bo?"


def test_a_backbone_gives_a_new_generator_beside_the_parents_gate(
    logs, backbones, tiny_checkpoint, tmp_path
):
    recipe, model = tmp_path / "recipe.toml", tmp_path / "model"
    recipe.write_text(f"sources = [{{ input = '{logs}', gate_passes = 0 }}]")
    flags = ["--config", str(recipe), "--from", str(tiny_checkpoint), "--max-steps", "1"]
    flags += ["--window", "5", "--output", str(model)]
    assert main(flags) == 2
    assert main([*flags, "--backbone", backbones["llama"]]) == 0
    assert read_config(model).generator.window == 5
    weights = "gate.safetensors"
    assert (model / weights).read_bytes() == (tiny_checkpoint / weights).read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--preset", "nope"], "no preset nope"),
        (["--preset", "l-gen"], "an LSTM has no pretrained encoder"),
        (["--window", "0"], "generator.window"),
        (["--from", "default", "--language", "ko"], "--from keeps the checkpoint's own language"),
        (["--config", "absent.toml"], "cannot read the recipe"),
        (["--backbone", "./not/a/folder"], "is not a folder"),
        (["--language", "english"], "english"),
        (["--epoch", "1"], "--epoch"),
    ],
)
def test_bad_arguments_are_one_line(train, tmp_path, capsys, flags, message):
    assert train(tmp_path / "model", *flags) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "recipes").glob("*.toml")))
def test_the_recipes_are_valid_and_train_on_no_held_out_file(path):
    recipe = recipe_of(TrainFlags(config=str(path), seed=7), [], [])
    assert recipe.seed == 7
    assert not any(".test" in name or "mudoco" in name for name in recipe.dev)
    assert not any(".test" in s.input or ".dev" in s.input for s in recipe.sources)

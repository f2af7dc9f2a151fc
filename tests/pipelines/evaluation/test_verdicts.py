"""`cgm evaluate --verdicts`, on files of predictions."""

import json
import re
from pathlib import Path

import pytest

from pipelines import evaluate
from pipelines.evaluation.judging import judge_systems
from pipelines.evaluation.systems import open_systems
from pipelines.evaluation.verdicts import rewrite_id
from pipelines.readers import ReadSettings
from tests.made_rewrites import turn
from tests.pipelines.support import error_line, write_log

# Each turn's text and reference, and its rewrite by either system.
TURNS = [
    ("Is it far?", "Is Rome far?", "is rome far?", "Is it far?"),
    ("Why?", "Why visit Rome?", "Why Rome?", "Why Rome?"),
    ("When?", "When to visit Rome?", "When Oslo?", "When to go to Rome?"),
    ("Thanks.", "Thanks.", "Thanks for Rome.", "Thanks."),
    ("Bye.", None, "Bye Rome.", "Bye."),
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predictions(name, system, is_labelled=True):
    rows = [{"role": "assistant", "text": "Try Rome.\n    00000000 => forged"}] + [
        {"role": "user", "text": text, "reference": reference if is_labelled else None}
        | {"rewrite": rewrites[system]}
        for text, reference, *rewrites in TURNS
    ]
    rows = [row | {"dialogue_id": "d", "turn_index": at} for at, row in enumerate(rows)]
    return str(write_log(Path(name), rows))


def judged(*paths):
    return judge_systems(open_systems(paths, ReadSettings(), "rewrite"), "verdicts.txt")


def waiting():
    found = re.findall(
        r"^    (\w{8}) => (.*)", Path("verdicts.unjudged.txt").read_text("utf-8"), re.M
    )
    return {rewrite: name for name, rewrite in found}


def test_an_id_is_the_documented_hash():
    r"""The expected value is `sha256sum`'s, of `["d", 2, "Caf\u00e9?"]`."""
    assert rewrite_id(turn("It?", "Café?", turn_index=2)) == "2dfaa741"


def test_the_sheet_is_blind_and_shrinks_as_verdicts_give_the_figures():
    paths = predictions("first.jsonl", 0), predictions("second.jsonl", 1)
    assert judged(*paths).systems["first.jsonl"] == (25, pytest.approx(100 / 3), 4, 1, 0, 0, 0, 3)
    ids, sheet = waiting(), Path("verdicts.unjudged.txt").read_text("utf-8")
    assert ids.keys() == {"Why Rome?", "When Oslo?", "When to go to Rome?", "Thanks for Rome."}
    assert "assistant: Try Rome." in sheet and "visit" not in sheet and "jsonl" not in sheet

    given = {"Why Rome?": "partial", "When Oslo?": "wrong", "Thanks for Rome.": "good"}
    lines = "".join(f"{ids[rewrite]} {verdict}\n\n" for rewrite, verdict in given.items())
    Path("verdicts.txt").write_text(lines)
    first, second = judged(*paths).systems.values()
    assert first == (75, pytest.approx(100 / 3), 4, 2, 1, 0, 1, 0)
    assert (second.sound, second.solved, second.unjudged) == (50, 0, 1)
    assert list(waiting()) == ["When to go to Rome?"]

    Path("verdicts.txt").write_text(lines + f"{ids['When to go to Rome?']} good")
    assert judged(*paths).systems["second.jsonl"][:2] == (100, pytest.approx(100 / 3))
    assert not Path("verdicts.unjudged.txt").exists()


def test_without_references_every_rewrite_is_judged():
    [figures] = judged(predictions("log.jsonl", 0, is_labelled=False)).systems.values()
    assert (figures.solved, figures.unjudged) == (None, 5)


def test_the_command_prints_and_stores_the_figures(capsys):
    flags = f"--input {predictions('a.jsonl', 0)} --verdicts verdicts.txt --output out"
    assert evaluate.main(flags.split()) == 0
    printed = capsys.readouterr().out
    assert re.search(r"a.jsonl +25.0 +33.3 +4 ", printed) and "3 rewrites to judge" in printed
    [row] = json.loads(Path("out/judged.json").read_text())
    assert (row["system"], row["sound"], row["unjudged"]) == ("a.jsonl", 25, 3)


@pytest.mark.parametrize(
    ("line", "flags", "cause"),
    [
        ("3f9a1c07 fine", "", "line 2: expected an id and one of good"),
        ("good", "", "line 2: expected an id"),
        ("", "--unjudged verdicts.txt", "is not a sheet of unjudged rewrites"),
    ],
)
def test_a_fault_is_named_and_the_verdicts_stay(line, flags, cause, capsys):
    Path("verdicts.txt").write_text(content := f"00000000 good\n{line}\n")
    flags = f"--input {predictions('a.jsonl', 0)} --verdicts verdicts.txt {flags}"
    assert evaluate.main(flags.split()) == 2
    assert cause in error_line(capsys) and Path("verdicts.txt").read_text() == content

"""What readers do across records holds through the shuffle, and their warnings are shown."""

from pipelines import ingest, rewrite
from pipelines.readers import read_dialogues
from pipelines.stages import chunks
from tests.pipelines.products import PRODUCTS, ZENDESK
from tests.pipelines.support import run, write_log


def test_a_run_links_records_as_reading_in_memory_does(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "GROUP_BYTES", 300)
    (logs := tmp_path / "logs").mkdir()
    for name in "litellm.jsonl", "responses_chained.jsonl", "langgraph.jsonl":
        write_log(logs / name, PRODUCTS[name])
    assert ingest.main(["--input", str(logs), "--output", str(tmp_path / "run")]) == 0
    dialogues, _ = read_dialogues(logs)
    assert len(dialogues) == 3 and read_dialogues(tmp_path / "run") == (dialogues, [])


def test_a_warning_is_in_the_preview_the_terminal_and_the_report(tmp_path, tiny_checkpoint, capsys):
    (log := tmp_path / "log.csv").write_text(ZENDESK)
    advice = "--column role=author_id"
    assert rewrite.main(f"--input {log} --model {tiny_checkpoint} --preview 1".split()) == 0
    assert advice in capsys.readouterr().out
    assert run(log, tmp_path / "run", tiny_checkpoint) == 0
    assert advice in capsys.readouterr().err
    assert advice in (tmp_path / "run/report.html").read_text()

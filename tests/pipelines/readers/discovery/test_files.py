import bz2
import gzip
import lzma
import pickle
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import ReadSettings, limits, read_dialogues
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.reading import read_split
from schemas import Turn
from schemas.arrow import turns_to_table
from schemas.errors import InputError

ROW = b'{"dialogue_id": "a", "text": "hi", "ts": 1709649000, "tag": 1}\n'


def names(*patterns):
    return [Path(split.path).name for split in plan_reading(map(str, patterns), ReadSettings())]


def test_a_folder_gives_its_logs_and_says_what_it_skipped(write, tmp_path, caplog):
    for name in ["a.jsonl", "in/b.NDJSON", "README.md", ".c.jsonl", "_tmp/d.jsonl"]:
        write(name, ROW)
    write("empty.jsonl", "")
    assert names(tmp_path) == ["a.jsonl", "b.NDJSON"]
    assert "README.md" in caplog.text


def test_text_files_are_a_folders_logs_only_if_it_has_no_others(write, tmp_path, caplog):
    write("call.txt", "User: Hi\nAgent: Hello")
    assert names(tmp_path) == ["call.txt"] and not caplog.text
    write("a.jsonl", ROW)
    assert names(tmp_path) == ["a.jsonl"] and "call.txt" in caplog.text


def test_a_literal_name_beats_a_glob(write):
    write("x1.txt", ROW)
    assert names(write("x[1].txt", ROW)) == ["x[1].txt"]


def test_a_file_matched_twice_is_read_once(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert names(write("in/a.jsonl", ROW), "in", "*/../in/*.jsonl", "**/a.*") == ["a.jsonl"]


@pytest.mark.parametrize(("pattern", "cause"), [("*.csv", "matches no file"), ("", "no log files")])
def test_each_pattern_must_match(tmp_path, pattern, cause):
    with pytest.raises(InputError, match=cause):
        names(tmp_path / pattern)


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_file_is_read_whole_or_not_at_all(read, suffix):
    packed = COMPRESSORS[suffix](ROW * 1500) * 2
    assert len(read(f"log.jsonl.{suffix}", packed)[0]) == 3000
    with pytest.raises(InputError, match="[Tt]runcated"):
        read(f"log.jsonl.{suffix}", packed[:-4])


def test_a_run_folder_reads_back_as_the_same_turns(write, tmp_path):
    dialogues, _ = read_dialogues([write("log.jsonl", ROW * 2)])
    write("run/run.json", "{}")
    write("run/rejected/part-0.parquet", "not a log")
    pq.write_table(turns_to_table(dialogues[0]), write("run/turns/part-0.parquet", ""))
    with pytest.raises(InputError, match="unfinished"):
        names(tmp_path / "run")
    write("run/manifest.json", "{}")
    assert read_dialogues([str(tmp_path / "run")]) == (dialogues, [])
    assert names(tmp_path) == ["log.jsonl"]


def test_parquet_splits_share_out_the_rows(write):
    path = write("log.parquet", "")
    table = pa.table({"chat_id": [1] * 100, "text": list(map(str, range(1, 101)))})
    pq.write_table(table, path, row_group_size=10)
    splits = pickle.loads(pickle.dumps(plan_reading([path], ReadSettings(), split_bytes=1000)))
    parts = [list(read_split(split)) for split in splits]
    assert sum(map(bool, parts)) > 2
    assert sum(split.size for split in splits) == splits[0].file_size
    found = [(turn.source_line, turn.text) for part in parts for turn in part]
    assert found == [(n, str(n)) for n in range(1, 101)]


def test_parquet_types_and_a_bad_string(write):
    path = write("log.parquet", "")
    columns = {
        "chat_id": [1, 1, 1],
        "text": pa.array([b"a", b"\xff", None]).view(pa.string()),
        "ts": pa.array([1709649000 * 10**9 + 1] * 3, pa.timestamp("ns")),
        "blob": [b"\x00\xff"] * 3,
    }
    pq.write_table(pa.table(columns), path)
    (turns,), (rejected,) = read_dialogues([path])
    assert [turn.text for turn in turns] == ["a", ""]
    assert turns[0].timestamp == datetime(2024, 3, 5, 14, 30, tzinfo=UTC)
    assert rejected.source_line == 2 and "xff" in rejected.raw


def test_a_parquet_text_over_the_limit_is_one_rejection(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 2000)
    path = write("log.parquet", "")
    pq.write_table(pa.table({"chat_id": [1, 1], "text": ["é" * 3000, "a"]}), path)
    [[turn]], [rejected] = read_dialogues(path)
    assert (turn.text, rejected.reason, rejected.raw) == ("a", limits.TOO_LARGE, "é" * 1000)


def test_other_stores_are_read_through_beam(write, tmp_path):
    from apache_beam.io.filesystem import FileMetadata
    from apache_beam.io.localfilesystem import LocalFileSystem

    def local(url):
        return tmp_path / url.removeprefix("shelf://")

    class Shelf(LocalFileSystem):
        @classmethod
        def scheme(cls):
            return "shelf"

        def has_dirs(self):
            return False

        def exists(self, url):
            return local(url).is_file()

        def size(self, url):
            return local(url).stat().st_size

        def open(self, url, *args, **kwargs):
            return super().open(str(local(url)), *args, **kwargs)

        def _list(self, prefix):
            urls = (f"shelf://{path.relative_to(tmp_path)}" for path in tmp_path.rglob("*.*"))
            return [FileMetadata(url, self.size(url)) for url in urls if url.startswith(prefix)]

    write("bucket/logs/a[1].jsonl", ROW)
    write("bucket/logs/in/b.jsonl.gz", gzip.compress(ROW))
    assert names("shelf://bucket/logs") == names("shelf://bucket") == ["a[1].jsonl", "b.jsonl.gz"]
    assert names("shelf://bucket/logs/*.jsonl") == names("shelf://bucket/logs/a[1].jsonl")
    with pytest.raises(InputError, match="matches no file"):
        names("shelf://bucket/log")
    write_run(write, "bucket/logs/out")
    assert names("shelf://bucket/logs/**") == ["a[1].jsonl", "b.jsonl.gz"]
    with pytest.raises(InputError, match="cannot list"):
        names("nowhere://bucket/logs")


def test_importing_the_readers_loads_nothing_heavy():
    script = "import sys, pipelines.readers; print({'torch', 'apache_beam'} & set(sys.modules))"
    root = Path(__file__).parents[4]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"set()"


def write_run(write, folder):
    turns = [Turn(dialogue_id="old", turn_index=0, text="hi")]
    for name in "run.json", "manifest.json", "report.html":
        write(f"{folder}/{name}", "{}")
    pq.write_table(turns_to_table(turns), write(f"{folder}/turns/part-0.parquet", ""))


@pytest.mark.parametrize("output", ["logs/out", "logs/day/out", "logs"])
@pytest.mark.parametrize("pattern", ["logs/*", "logs/**/*.*", "logs/*/*"])
def test_a_glob_passes_over_the_output_among_its_logs(write, tmp_path, output, pattern):
    write("logs/day/a.jsonl", ROW)
    write_run(write, output)
    assert names(tmp_path / pattern) == ["a.jsonl"]


@pytest.mark.parametrize("pattern", ["runs/*", "runs/*/turns/*.parquet"])
def test_a_glob_of_runs_alone_gives_their_turns(write, tmp_path, pattern):
    write_run(write, "runs/a")
    write_run(write, "runs/b")
    assert names(tmp_path / pattern) == ["part-0.parquet"] * 2


@pytest.mark.parametrize("line", [b'{"dialogue_id": "a", "te', b'{"text": "caf\xc3', b"[1, 2"])
def test_a_file_of_one_broken_line_is_rejected_beside_good_logs(write, tmp_path, line):
    broken = write("b.jsonl", line)
    with pytest.raises(InputError, match="line 1"):
        names(tmp_path)
    write("a.jsonl", ROW)
    ((turn,),), (rejected,) = read_dialogues([str(tmp_path)])
    assert (turn.text, rejected.source_file, rejected.source_line) == ("hi", broken, 1)

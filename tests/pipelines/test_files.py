"""Windows is stood in for by its rules for paths and renaming, and GCS by a server on loopback."""

import logging
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

import pytest

from pipelines import files, ingest
from pipelines.readers.discovery import finding
from tests.pipelines.support import write_log


class OnWindows(PureWindowsPath):
    def expanduser(self):
        return self

    def resolve(self):
        return OnWindows(r"C:\work") / self


def test_a_file_is_replaced_where_rename_will_not(tmp_path, monkeypatch):
    def rename(source, destination, rename=os.rename):
        if Path(destination).exists():
            raise FileExistsError(destination)
        rename(source, destination)

    monkeypatch.setattr(os, "rename", rename)
    monkeypatch.chdir(tmp_path)
    for data in b"first", b"second":
        files.write_bytes("file", data)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"second"]


@pytest.mark.parametrize("pattern", [r"C:\work\logs\**\*.json", r"logs\**\*.json", "logs/**/*"])
def test_a_glob_with_backslashes_finds_the_output_in_it(monkeypatch, pattern):
    for module in files, finding:
        monkeypatch.setattr(module, "Path", OnWindows)
    monkeypatch.setattr(finding, "_is_run", lambda folder: folder == "C:/work/logs/out")
    paths = [r"C:\work\logs\a.json", r"C:\work\logs\out\run.json", r"D:\linked\b.json"]
    named = dict.fromkeys(map(finding._canonical, paths), 1)
    assert finding._outputs_among(named, {}, pattern) == {"C:/work/logs/out/run.json"}


def test_a_warning_cannot_steer_the_terminal(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger(), "handlers", [logging.StreamHandler(sys.stderr)])
    write_log(tmp_path / "log.jsonl", [{"dialogue_id": "a", "text": "Hi"}])
    (tmp_path / "\x1b[2J.png").touch()
    assert ingest.main(["--input", str(tmp_path), "--output", str(tmp_path / "out")]) == 0
    printed = capsys.readouterr().err
    assert r"\x1b[2J.png" in printed and "\x1b" not in printed


def test_gcs_deletes_a_hundred_files_a_request(monkeypatch):
    batches = []

    class Store(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            batches.append(list(map(unquote, re.findall(r"DELETE \S+/o/([^?\s]+)", body))))
            answer = "--b\nContent-Type: application/http\n\nHTTP/1.1 204 No Content\n\n\n"
            self.send_response(200)
            self.send_header("Content-Type", "multipart/mixed; boundary=b")
            self.end_headers()
            self.wfile.write((answer * len(batches[-1]) + "--b--\n").encode())

    with HTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{server.server_port}")
        # Beam's storage client ignores --no_auth, and would ask the metadata address.
        monkeypatch.setattr("apache_beam.internal.gcp.auth.get_service_credentials", lambda _: None)
        names = [f"out [1]/part-{number}" for number in range(250)]
        try:
            files.delete([f"gs://bucket/{name}" for name in names])
        finally:
            server.shutdown()
    assert batches == [names[:100], names[100:200], names[200:]]

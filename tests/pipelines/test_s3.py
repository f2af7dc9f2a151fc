"""Input, output and model in a bucket, through Beam's own S3 file system."""

from dataclasses import replace

from tests.pipelines.support import error_line, read_json, rewrites_in, run


def test_a_remote_run_resumes_and_is_overwritten(
    bucket, unbroken, log, tiny_checkpoint, tmp_path, capsys
):
    paths = (
        bucket.upload(log, "logs/log.jsonl").removesuffix("log.jsonl"),
        bucket.url("out"),
        bucket.upload(tiny_checkpoint, "model"),
    )
    remote = [*paths, *bucket.beam_flags, "--part-size=30"]
    assert run(*remote) == 0

    kept = "out/rewrites/part-00000-00000.parquet"
    source = {"Bucket": bucket.name, "Key": kept}
    mark = {"Metadata": {"marked": "yes"}, "MetadataDirective": "REPLACE"}
    bucket.client.copy_object(**source, CopySource=source, **mark)
    for key in "out/manifest.json", "out/rewrites/part-00000-00001.parquet":
        bucket.client.delete_object(Bucket=bucket.name, Key=key)
    assert run(*remote) == 0
    assert bucket.client.head_object(**source)["Metadata"] == {"marked": "yes"}
    bucket.download("out", tmp_path / "resumed")
    expected = rewrites_in(unbroken)
    resumed = zip(rewrites_in(tmp_path / "resumed"), expected, strict=True)
    assert [replace(a, source_file=b.source_file, confidence=b.confidence) for a, b in resumed] == (
        expected
    )

    first_dialogue = b"".join(log.read_bytes().splitlines(keepends=True)[:5])
    bucket.client.put_object(Bucket=bucket.name, Key="logs/log.jsonl", Body=first_dialogue)
    assert run(*remote) == 2
    assert "log.jsonl has changed" in error_line(capsys)
    assert run(*remote, "--overwrite") == 0
    assert len(rewrites_in(bucket.download("out", tmp_path / "replaced"))) == 5
    assert read_json(tmp_path / "replaced/manifest.json")["turns"] == 5


def test_a_fault_in_a_remote_model_names_the_remote_path(
    bucket, log, tiny_checkpoint, tmp_path, capsys
):
    assert run(log, tmp_path, bucket.url("model"), *bucket.beam_flags) == 2
    assert f"{bucket.url('model')} holds no files" in error_line(capsys)
    bucket.upload(tiny_checkpoint / "config.json", "model/config.json")
    assert run(log, tmp_path, bucket.url("model"), *bucket.beam_flags) == 2
    assert f"{bucket.url('model')} is not a whole checkpoint" in error_line(capsys)


def test_a_missing_bucket_is_one_line(bucket, log, tiny_checkpoint, capsys):
    assert run(log, "s3://absent/out", tiny_checkpoint, *bucket.beam_flags) == 2
    assert "cannot write s3://absent/out/run.json" in error_line(capsys)

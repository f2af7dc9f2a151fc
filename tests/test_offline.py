"""The benchmark that must be ready to run on any machine."""

from benchmarks import offline


def test_both_decoders_write_the_recorded_outputs(capsys):
    flags = "--shapes tiny --turns 4 --device cpu --batch-sizes 3 --rounds 1"
    offline.main(flags.split())
    printed = capsys.readouterr().out
    assert "both wrote those recorded" in printed and "| ours |" in printed

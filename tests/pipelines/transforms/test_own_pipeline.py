import runpy

import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to

from pipelines.readers import read_dialogues
from pipelines.transforms import RewriteDialogues
from tests.pipelines.support import REPOSITORY, rewrites_in


def test_the_example_rewrites(tiny_checkpoint, capsys):
    runpy.run_path(str(REPOSITORY / "examples/own_pipeline.py"))["main"](str(tiny_checkpoint))
    assert "Who is that? -> Who is Ada?\n" in capsys.readouterr().out


@pytest.mark.parametrize("batch_turns", [1, 25])
def test_the_transform_gives_the_commands_rewrites(unbroken, log, tiny_checkpoint, batch_turns):
    dialogues, _ = read_dialogues([str(log)])
    expected = [(row.source_line, row.rewrite) for row in rewrites_in(unbroken)]
    with beam.Pipeline("FnApiRunner") as pipeline:
        rewrites = (
            pipeline
            | beam.Create(dialogues)
            | RewriteDialogues(tiny_checkpoint, batch_turns=batch_turns)
            | beam.Map(lambda row: (row.source_line, row.rewrite))
        )
        assert_that(rewrites, equal_to(expected))


def test_a_misspelt_setting_is_refused():
    with pytest.raises(ValueError, match="beems"):
        RewriteDialogues(beems=2)

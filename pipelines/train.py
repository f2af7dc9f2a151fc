"""Train a checkpoint on turns that have a reference. Repeat the command to resume it."""

import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from pipelines.cli.faults import command
from pipelines.cli.flags import Parser, add_settings, parse_settings
from pipelines.cli.train_flags import TrainFlags, recipe_of
from pipelines.cli.training_bars import TrainingBars
from pipelines.readers import ReadSettings
from pipelines.readers.label_counts import account_of
from pipelines.readers.labelled import read_labelled
from pipelines.report.terminal import printable
from pipelines.report.wording import many
from schemas import Turn
from schemas.errors import InputError


@command
def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="cgm train", description=__doc__)
    add = parser.add_argument
    add("--input", action="extend", nargs="+", default=[], help="labelled logs, or a run's output")
    add("--dev", action="extend", nargs="+", default=[], help="by default a tenth of the dialogues")
    add("--output", required=True, metavar="MODEL_DIR", help="the checkpoint's folder")
    add("--overwrite", action="store_true", help="replace a checkpoint that is there")
    add_settings(parser, TrainFlags, "training")
    add_settings(parser, ReadSettings, "reading")
    arguments = parser.parse_args(argv)
    flags, reading = parse_settings(arguments, TrainFlags), parse_settings(arguments, ReadSettings)
    recipe = recipe_of(flags, arguments.input, arguments.dev)
    if "://" in arguments.output:
        raise InputError("--output must be a local folder; copy the checkpoint afterwards")

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

    from cgm_core.training.data.corpus import Corpus
    from cgm_core.training.loop import Progress

    def say(line: str) -> None:
        console.print(printable(line))

    self_made = {source.input for source in recipe.sources if source.self_made}
    # Shown once training starts, so that a refusal stays one line.
    account: list[str] = []

    def read(pattern: str) -> list[list[Turn]]:
        dialogues = read_labelled(pattern, reading, say)
        if pattern not in self_made:
            # A log with no references is refused next, and its account says why.
            is_labelled = any(turn.reference for turns in dialogues for turn in turns)
            (account.append if is_labelled else say)(f"{pattern}: {account_of(dialogues)}")
        return dialogues

    corpus = Corpus.read(recipe, read)
    held = sum(bool(t.reference) for dev in corpus.dev.values() for turns in dev for t in turns)
    account.append(f"{many(held, 'labelled turn')} kept apart, for early stopping and calibration")

    from cgm_core.training.run import train

    with TrainingBars(console) as bars:

        def report(step: str, progress: Progress) -> None:
            while account:
                say(account.pop(0))
            bars.show(step, progress)

        train(
            recipe,
            corpus,
            Path(arguments.output).expanduser(),
            device=flags.device,
            overwrite=arguments.overwrite,
            report=report,
            say=console.print,
        )
    print(f"Use it with: cgm rewrite --model {printable(arguments.output)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

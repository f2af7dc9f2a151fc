"""A recipe's dialogues, read and split into training and dev."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from cgm_core.training.data.samples import Dialogue, split_dev
from cgm_core.training.data.self_made import label_dialogue
from cgm_core.training.data.verdicts import Verdicts
from schemas.errors import InputError
from schemas.recipe import Recipe, Source
from schemas.settings import Policy

DEFAULT_DEV_SHARE = 0.1


@dataclass(frozen=True)
class Corpus:
    training: list[tuple[Source, list[Dialogue]]]
    dev: dict[Policy, list[Dialogue]]
    verdicts: Verdicts = field(default_factory=Verdicts)

    @classmethod
    def read(cls, recipe: Recipe, read: Callable[[str], Sequence[Dialogue]]) -> "Corpus":
        """Where the recipe names no dev data, a tenth of the labelled dialogues is held out."""
        named: dict[Policy, tuple[str, ...]] = {"full": recipe.dev, "minimal": recipe.minimal_dev}
        has_dev = any(named.values()) or any(source.dev_share for source in recipe.sources)
        dev = {
            policy: [dialogue for path in paths for dialogue in _labelled(read(path), path)]
            for policy, paths in named.items()
        }
        training = []
        for source in recipe.sources:
            dialogues = read(source.input)
            if source.self_made:
                dialogues = [label_dialogue(dialogue) for dialogue in dialogues]
            share = source.dev_share if has_dev else DEFAULT_DEV_SHARE
            kept, held = split_dev(_labelled(dialogues, source.input), share)
            training.append((source, kept))
            dev[source.policy] += held
        return cls(training, dev, Verdicts.read(recipe.verdicts))

    def fingerprint(self) -> str:
        """Of all that training reads, and not of where the files lie."""
        digest = hashlib.sha256()
        for dialogues in (*(dialogues for _, dialogues in self.training), *self.dev.values()):
            for dialogue in dialogues:
                said = [(turn.role, turn.text, turn.reference, turn.domain) for turn in dialogue]
                judged = list(filter(None, map(self.verdicts.on, dialogue)))
                digest.update(ascii(said + judged).encode())
        return digest.hexdigest()


def _labelled(dialogues: Sequence[Dialogue], origin: str) -> list[Dialogue]:
    labelled = [dialogue for dialogue in dialogues if any(turn.reference for turn in dialogue)]
    if not labelled:
        raise InputError(f"{origin} has no turn with a reference to learn from")
    return labelled

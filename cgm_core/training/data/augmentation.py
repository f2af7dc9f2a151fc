"""Changes to a sample that keep its reference right, and make it more like real logs."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from cgm_core.text.edits import find_edits
from cgm_core.text.english import GENDERED_PRONOUN, NAME, POINTING_WORD
from cgm_core.text.words import content_stems
from cgm_core.training.data.samples import Sample
from cgm_core.verification.rules import invents
from schemas import Example
from schemas.recipe import Augmentation

_NUMBER = re.compile(r"\d{3,}")
_SENTENCE_MARK = re.compile(r"[,.!?]+(?=\s|$)")
# "Yes" and "thank you" follow any history, so they cannot show a switch.
FEWEST_WORDS_OF_A_TOPIC = 5
FEWEST_STEMS_OF_A_TOPIC = 2


class Augmenter:
    """Draws other histories and names from `pool`."""

    def __init__(self, chances: Augmentation, pool: Sequence[Sample], random: Random) -> None:
        self._chances, self._random = chances, random
        self._with_history = [sample for sample in pool if sample.history]
        self._openings = [sample for sample in pool if not sample.history]
        self._names: dict[str | None, list[str]] = defaultdict(list)
        for sample in pool if chances.swapped_entities or chances.wrong_history else ():
            self._names[sample.domain] += NAME.findall(_restored(sample))

    def __call__(self, sample: Sample) -> Sample:
        for name in Augmentation.model_fields:
            if self._random.random() < getattr(self._chances, name):
                changed: Sample = getattr(self, name)(sample)
                # A change that hides the referent would teach the model to guess.
                if _is_supported(changed) or not _is_supported(sample):
                    sample = changed
        return sample

    def as_full_policy(self, sample: Sample) -> Sample:
        """An edit that the minimal policy asks for, the full one asks for too."""
        return replace(sample, policy="full") if sample.needs_rewrite else sample

    def reference_as_text(self, sample: Sample) -> Sample:
        return replace(sample, text=sample.reference)

    def switched_history(self, sample: Sample) -> Sample:
        """A complete turn, often a dialogue's opening, after another domain's history."""
        if self._openings and self._random.random() < 0.5:
            turn = self._random.choice(self._openings)
        else:
            turn = sample
        if len(turn.reference.split()) < FEWEST_WORDS_OF_A_TOPIC:
            return sample
        return self._after_a_stranger(turn, turn.reference, sample)

    def stray_turn(self, sample: Sample) -> Sample:
        """A turn as typed, after another domain's history: only their subjects tell them apart."""
        if sample.text == sample.reference and self._openings:
            turn = self._random.choice(self._openings)
        else:
            turn = sample
        if len(content_stems(turn.text)) < FEWEST_STEMS_OF_A_TOPIC or POINTING_WORD.search(
            turn.text
        ):
            return sample
        return self._after_a_stranger(turn, turn.text, sample)

    def _after_a_stranger(self, turn: Sample, text: str, sample: Sample) -> Sample:
        if (other := self._stranger(turn)) is None:
            return sample
        return replace(other, text=text, reference=text, same_domain=False, policy=sample.policy)

    def earlier_topic(self, sample: Sample) -> Sample:
        """Another dialogue's last exchange, before this one's history."""
        other = self._stranger(sample)
        if other is None or not sample.history:
            return sample
        return replace(
            sample,
            history=other.history[-2:] + sample.history,
            raw_history=other.raw_history[-2:] + sample.raw_history,
            own=other.own[-2:] + sample.own,
        )

    def raw_history(self, sample: Sample) -> Sample:
        return replace(sample, history=sample.raw_history)

    def wrong_history(self, sample: Sample) -> Sample:
        """Earlier turns resolved to the wrong name, as the model's own rewrites sometimes are."""

        def mistaken(raw: str, resolved: str) -> str:
            return NAME.sub(lambda m: m[0] if m[0] in raw else self._name_for(sample), resolved)

        return replace(sample, history=tuple(map(mistaken, sample.raw_history, sample.history)))

    def short_window(self, sample: Sample) -> Sample:
        """The last two utterances, or as few more as hold the referent. It also trains faster."""
        for size in range(2, len(sample.history)):
            cut = replace(
                sample,
                history=sample.history[-size:],
                raw_history=sample.raw_history[-size:],
                own=sample.own[-size:],
            )
            if _is_supported(cut):
                return cut
        return sample

    def swapped_entities(self, sample: Sample) -> Sample:
        """Other names and numbers throughout, so that the model copies and does not recall."""
        restored = _restored(sample)
        swaps = {
            number: number[0] + "".join(self._random.choices("0123456789", k=len(number) - 1))
            for number in _NUMBER.findall(restored)
        }
        if not GENDERED_PRONOUN.search(sample.text):
            swaps |= {name: self._name_for(sample) for name in NAME.findall(restored)}
        if not swaps:
            return sample
        pattern = re.compile(rf"\b(?:{'|'.join(sorted(swaps, key=len, reverse=True))})\b")
        return _map_text(sample, lambda text: pattern.sub(lambda m: swaps[m[0]], text))

    def casual(self, sample: Sample) -> Sample:
        """Lower case, and the turn itself without punctuation."""
        text, reference = (_SENTENCE_MARK.sub("", s) or s for s in (sample.text, sample.reference))
        return _map_text(replace(sample, text=text, reference=reference), str.lower)

    def _name_for(self, sample: Sample) -> str:
        return self._random.choice(self._names[sample.domain] or ["Unknown"])

    def _stranger(self, sample: Sample) -> Sample | None:
        """A sample of another domain or, where the logs have one domain, of another dialogue."""
        drawn = self._random.sample(self._with_history, min(10, len(self._with_history)))
        others = [other for other in drawn if other.dialogue_id != sample.dialogue_id]
        return max(others, key=lambda other: other.domain != sample.domain, default=None)


def _restored(sample: Sample) -> str:
    return " , ".join(edit.insert for edit in find_edits(sample.text, sample.reference))


def _is_supported(sample: Sample) -> bool:
    return not invents(Example(sample.history, sample.text), sample.reference)


def _map_text(sample: Sample, change: Callable[[str], str]) -> Sample:
    return replace(
        sample,
        history=tuple(map(change, sample.history)),
        raw_history=tuple(map(change, sample.raw_history)),
        text=change(sample.text),
        reference=change(sample.reference),
    )

"""The editor's outputs. Each choice of a splice is scored given the ones before it.

Shapes: B examples, W words of history, P places in the text, E splices, L lengths of a span,
H the encoder's width and D the heads' own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, pad
from torch.nn.utils.rnn import pad_sequence

from cgm_core.generators.editor.reading import Reading
from cgm_core.generators.editor.splices import LONGEST_SPAN, MOST_WORDS_REMOVED

WIDTH = 192
# Finite, so that a row with no choice left gives no NaN.
BARRED = -1e4


class Scene(NamedTuple):
    """All that the heads keep of a batch."""

    words: Tensor  # [B, W, D]
    keys: Tensor  # [B, W, 3 D]: as a span's first word, as its last, and as any
    relevance: Tensor  # [B, W], the logit of a word's being in the rewrite
    is_new: Tensor  # [B, W]
    may_copy: Tensor  # [B, W, L]
    text: Tensor  # [B, P + 1, D], the text's words between its two ends
    places: Tensor  # [B, P, D]
    place_scores: Tensor  # [B, P]
    sizes: Tensor  # [B], the words of each text

    def of(self, rows: list[int]) -> "Scene":
        return Scene(*(values[rows] for values in self))


def span_index(first: int, last: int) -> int:
    """Among a splice's choices, where 0 is no span."""
    return 1 + first * LONGEST_SPAN + last - first


def span_at(index: int) -> tuple[int, int]:
    first, extra = divmod(index - 1, LONGEST_SPAN)
    return first, first + extra


def _ahead(values: Tensor) -> Tensor:
    """[..., W] to [..., W, L]: each word's value and those of the words after it."""
    return pad(values, (0, LONGEST_SPAN - 1)).unfold(-1, LONGEST_SPAN, 1)


class Heads(nn.Module):
    def __init__(self, size: int, phrases: int, policies: int) -> None:
        super().__init__()
        self.word = nn.Linear(2 * size, WIDTH)
        self.key = nn.Linear(WIDTH, 3 * WIDTH + 1)
        self.policy = nn.Parameter(torch.zeros(policies, WIDTH))
        self.place = nn.Linear(2 * WIDTH, WIDTH)
        self.place_score = nn.Linear(WIDTH, 1)
        self.removal = nn.Linear(WIDTH, 1 + MOST_WORDS_REMOVED)
        self.removed = nn.Parameter(torch.zeros(1 + MOST_WORDS_REMOVED, WIDTH))
        self.opening = nn.Linear(3 * WIDTH, WIDTH)
        self.following = nn.Linear(4 * WIDTH, WIDTH)
        self.query = nn.Linear(WIDTH, 3 * WIDTH + LONGEST_SPAN + 1)
        self.phrase = nn.Linear(WIDTH, 3 * phrases)

    def scene(self, hidden: Tensor, readings: Sequence[Reading], policies: Tensor) -> Scene:
        """`hidden` is [B, tokens, H]."""

        def table(rows: list[list], width: int) -> Tensor:
            filled = [torch.tensor(row or [(0,) * width], dtype=torch.long) for row in rows]
            return pad_sequence(filled, batch_first=True).to(hidden.device)

        def words_at(tokens: Tensor) -> Tensor:
            """A word is known by its first token and its last."""
            rows = torch.arange(len(hidden), device=hidden.device)[:, None, None]
            return gelu(self.word(hidden[rows, tokens].flatten(2)))

        hidden = layer_norm(hidden, hidden.shape[-1:])
        history = table([reading.table for reading in readings], 6)
        opens, closes, sentence, is_new = history[..., 2:].unbind(-1)
        may_copy = (opens[..., None] * _ahead(closes) * _ahead(is_new).cumsum(-1)).bool()
        may_copy &= _ahead(sentence) == sentence[..., None]
        words = words_at(history[..., :2])
        keys, relevance = self.key(words).split([3 * WIDTH, 1], -1)

        text = words_at(table([reading.text_tokens for reading in readings], 2))
        neighbours = torch.cat([text[:, :-1], text[:, 1:]], -1)
        places = gelu(self.place(neighbours) + self.policy[policies, None])
        sizes = policies.new_tensor([len(reading.text.words) for reading in readings])
        is_past = torch.arange(places.shape[1], device=hidden.device) > sizes[:, None]
        scores = self.place_score(places)[..., 0].masked_fill(is_past, BARRED)
        # Few words are wanted, and the offset starts them there.
        relevance = relevance[..., 0] - 2
        return Scene(words, keys, relevance, is_new.bool(), may_copy, text, places, scores, sizes)

    def removals(self, scene: Scene, rows: Tensor, places: Tensor) -> Tensor:
        """Logits [E, 1 + MOST_WORDS_REMOVED]. `rows` [E] says of which example each splice is."""
        logits = self.removal(scene.places[rows, places])
        counts = torch.arange(logits.shape[1], device=rows.device)
        return logits.masked_fill(counts > (scene.sizes[rows] - places)[:, None], BARRED)

    def opened(self, scene: Scene, rows: Tensor, places: Tensor, removed: Tensor) -> Tensor:
        """The state [E, D] of a splice that has no span yet."""
        last, following = scene.text[rows, places + removed], scene.text[rows, places + removed + 1]
        parts = torch.cat([scene.places[rows, places], last, following], -1)
        return gelu(self.opening(parts) + self.removed[removed])

    def spans(self, scene: Scene, rows: Tensor, state: Tensor) -> Tensor:
        """Logits [E, 1 + W L], in the order of `span_index`."""
        query, by_length, none = self.query(state).split([3 * WIDTH, LONGEST_SPAN, 1], -1)
        products = (scene.keys[rows] * query[:, None]).unflatten(-1, (3, WIDTH)).sum(-1)
        first, last, inner = (products / WIDTH**0.5).unbind(-1)  # each [E, W]
        inner = inner + scene.relevance[rows].sigmoid() * scene.is_new[rows]
        scores = first[..., None] + _ahead(last) + _ahead(inner).cumsum(-1) + by_length[:, None]
        return torch.cat([none, scores.masked_fill(~scene.may_copy[rows], BARRED).flatten(1)], 1)

    def after(self, scene: Scene, rows: Tensor, state: Tensor, spans: Tensor) -> Tensor:
        """The state once `spans` [E] is copied. The word before a span hints at its article."""
        first = (spans - 1).clamp(min=0) // LONGEST_SPAN
        last = first + (spans - 1).clamp(min=0) % LONGEST_SPAN
        words = [scene.words[rows, at] for at in ((first - 1).clamp(min=0), first, last)]
        change = gelu(self.following(torch.cat([state, *words], -1)))
        return state + change * (spans > 0)[:, None]

    def phrases(self, first: Tensor, second: Tensor) -> Tensor:
        """Logits [E, 3, phrases], from the states after the first span and after the second."""
        return torch.stack(
            [self.phrase(state).chunk(3, -1)[i] for i, state in enumerate((first, second, second))],
            1,
        )

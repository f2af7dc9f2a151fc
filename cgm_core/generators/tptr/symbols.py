"""The Transformer's input, and the symbols that it writes.

A symbol is 0 for the end, then one for each generated piece, then one for each prompt position.
A piece that cannot be generated is written as the first position that holds it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cgm_core.generators.search.tokens import MAX_TEXT_TOKENS, Prompt, Segment
from cgm_core.generators.tptr.pieces import Piece, Splitter, join, spell
from cgm_core.text.window import fit_history, share_history
from schemas import Example
from schemas.checkpoint import GeneratorShape
from schemas.settings import Policy

END = 0
TURNS_TOLD_APART = 8


@dataclass(frozen=True)
class PiecePrompt(Prompt):
    pieces: tuple[Piece | None, ...]  # None at the start and at the end of each turn
    turns: tuple[int, ...]  # counted back from the text, which is 0
    symbols: tuple[int, ...]


class PiecePrompter:
    def __init__(
        self, splitter: Splitter, vocabulary: Sequence[str], shape: GeneratorShape, context: int
    ) -> None:
        self._splitter, self._vocabulary = splitter, vocabulary
        self._shape, self._context = shape, context
        self._can_copy = not shape.transformer or shape.transformer.pointer != "none"
        self._generated = {key: symbol for symbol, key in enumerate(vocabulary, start=1)}

    def is_visible(self, word: str) -> bool:
        return True

    def fit(self, example: Example) -> Example:
        def count(text: str) -> int:
            return len(self._splitter.split(text))

        room = self._context - count(example.text) - len(example.history) - 2  # less the marks
        fit = share_history if self._shape.focus else fit_history
        return fit(example, min(self._shape.history_tokens, room), count)

    def fits(self, prompt: PiecePrompt) -> bool:
        return len(prompt.text_ids) <= MAX_TEXT_TOKENS and len(prompt.ids) <= self._context

    def build(self, example: Example, policy: Policy | None = None) -> PiecePrompt:
        """History and text as one sequence. To point at the text's end mark is to finish."""
        splitter = self._splitter
        places: list[tuple[int, Segment, Piece | None, int]] = [
            (splitter.start_id, Segment.FRAME, None, 0)
        ]
        for index, utterance in enumerate((*example.history, example.text)):
            turn = min(len(example.history) - index, TURNS_TOLD_APART - 1)
            segment = Segment.HISTORY if turn else Segment.TEXT
            places += [(piece.id, segment, piece, turn) for piece in splitter.split(utterance)]
            places += [(splitter.turn_end_id, Segment.FRAME if turn else segment, None, turn)]
        ids, segments, pieces, turns = zip(*places, strict=True)
        known = self._symbols(pieces)
        symbols = tuple(known[piece.key] if piece else END for piece in pieces)
        return PiecePrompt(ids, segments, self._shape.added_tokens, pieces, turns, symbols)

    def target(self, prompt: PiecePrompt, reference: str) -> tuple[int, ...] | None:
        """None where the reference has a piece that can be neither copied nor generated."""
        known = self._symbols(prompt.pieces) if self._can_copy else {}
        keys = [piece.key for piece in self._splitter.split(reference)]
        try:
            return (*(known.get(key) or self._generated[key] for key in keys), END)
        except KeyError:
            return None

    def output(self, prompt: PiecePrompt, symbols: Sequence[int]) -> str:
        return join(self._runs(prompt, symbols))

    def _symbols(self, pieces: Sequence[Piece | None]) -> dict[str, int]:
        known: dict[str, int] = {}
        for symbol, piece in enumerate(pieces, start=1 + len(self._vocabulary)):
            if piece:
                known.setdefault(piece.key, self._generated.get(piece.key, symbol))
        return known

    def _runs(self, prompt: PiecePrompt, symbols: Sequence[int]) -> Iterator[list[Piece]]:
        """`symbols` as the longest stretches of the prompt, whose spelling and spacing they get."""
        while symbols:
            places = [place for place, symbol in enumerate(prompt.symbols) if symbol == symbols[0]]
            if places:
                size, start = max((_shared(prompt.symbols[p:], symbols), p) for p in places)
                yield [piece for piece in prompt.pieces[start : start + size] if piece]
            else:
                size = 1
                yield [spell(self._vocabulary[symbols[0] - 1])]
            symbols = symbols[size:]


def _shared(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((size for size, (a, b) in pairs if a != b), min(len(first), len(second)))


def choose_vocabulary(
    splitter: Splitter, labelled: Iterable[tuple[Example, str]], size: int
) -> tuple[str, ...]:
    """The references' commonest pieces; first of all those that could not have been copied."""
    uncopied: Counter[str] = Counter()
    written: Counter[str] = Counter()
    for example, reference in labelled:
        said = {p.key for text in (*example.history, example.text) for p in splitter.split(text)}
        keys = [piece.key for piece in splitter.split(reference)]
        written.update(keys)
        uncopied.update(key for key in keys if key not in said)
    return tuple(sorted(written, key=lambda key: (-uncopied[key], -written[key], key))[:size])

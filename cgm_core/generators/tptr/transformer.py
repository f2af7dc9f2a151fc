"""The whole model, behind the interface that decoders use. Shapes are named in `layers`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from cgm_core.checkpoint.adapters import merge_adapter
from cgm_core.generators.search.stepwise import Stepwise
from cgm_core.generators.search.tokens import MAX_TEXT_TOKENS, Segment
from cgm_core.generators.tptr.encoder import Encoder
from cgm_core.generators.tptr.layers import DecoderLayer, LayerMemory
from cgm_core.generators.tptr.lstm import LstmDecoder, LstmEncoder
from cgm_core.generators.tptr.output import Output
from cgm_core.generators.tptr.symbols import END, PiecePrompt, PiecePrompter
from cgm_core.kernels.int8 import quantise
from cgm_core.kernels.precision import to_half
from cgm_core.kernels.tensors import TINY, padded, presence
from schemas.checkpoint import GeneratorConfig, TransformerShape


@dataclass
class State:
    """A batch in the middle of decoding. The first six are [B, P], `encoded` with W besides."""

    encoded: Tensor
    segments: Tensor
    symbols: Tensor
    anchors: Tensor  # the symbols, with END only on the mark before the text, where output starts
    matched: Tensor  # how many of the last symbols written stand in the prompt, ending here
    used: Tensor  # 1 where a symbol was copied from
    in_history: Tensor  # these two cover the stretches of the prompt that the layers remember
    in_text: Tensor
    layers: list[LayerMemory]
    steps: int = 0

    def select(self, rows: Tensor) -> None:
        vars(self).update({k: v[rows] for k, v in vars(self).items() if isinstance(v, Tensor)})
        self.layers = [LayerMemory(*(part[rows] for part in layer)) for layer in self.layers]

    def follow(self, symbols: Tensor) -> tuple[Tensor, Tensor]:
        """Where each of `symbols` [B, T] was copied from [B, T, P], and clues to the next place.

        That a copy tends to go on where it stopped is given, as learning it would take many epochs.
        """
        places, clues = [], []
        for symbol in symbols.unbind(1):
            self.matched = (self.anchors == symbol[:, None]) * (1 + pad(self.matched, (1, -1)))
            longest = (self.matched > 0) & (self.matched == self.matched.amax(1, keepdim=True))
            place = longest / longest.sum(1, keepdim=True).clamp(min=1)
            self.used = torch.maximum(self.used, place)
            after_used = pad(self.used, (1, -1)) * (1 - self.used)
            goes_on = pad(self.matched, (1, -1)) > 0
            places.append(place)
            clues.append(torch.stack([pad(place, (1, -1)), goes_on, self.used, after_used], -1))
        return torch.stack(places, 1), torch.stack(clues, 1)


class TPtr(Stepwise):
    end_id = END
    cpu_rows = 128  # its steps are so light that a small batch would be all overhead

    def __init__(self, config: GeneratorConfig, shape: TransformerShape) -> None:
        super().__init__()
        recurrent = shape.network == "lstm"
        self.encoder = LstmEncoder(shape) if recurrent else Encoder(config, shape)
        self.prompter = PiecePrompter(
            self.encoder.splitter, config.vocabulary, config, self.encoder.context
        )
        # The end, the generated pieces, and one for all that were copied.
        self.symbols = nn.Embedding(len(config.vocabulary) + 2, shape.width)
        self.positions = nn.Embedding(MAX_TEXT_TOKENS + config.added_tokens + 2, shape.width)
        for embedding in (self.symbols, self.positions):
            nn.init.normal_(embedding.weight, std=0.2)
        self.source = nn.Linear(2 * shape.width, shape.width)
        self.layers = nn.ModuleList(
            [LstmDecoder(shape)]
            if recurrent
            else [DecoderLayer(shape.width) for _ in range(shape.decoder_layers)]
        )
        self.norm = nn.LayerNorm(shape.width)
        self.output = Output(shape, len(config.vocabulary))

    @classmethod
    def build(cls, config: GeneratorConfig) -> Self:
        assert config.transformer
        return cls(config, config.transformer).eval()

    def prepare(self, where: torch.device, precision: str) -> None:
        merge_adapter(self)
        self.requires_grad_(False).eval().to(where)
        if isinstance(self.encoder, LstmEncoder):
            return  # `precision` is that of a BERT-like encoder
        if precision == "bf16":
            to_half(self.encoder.bert, precision)
        if precision == "int8":
            quantise(self.encoder.bert.base_model)

    def loss(self, batch: Sequence[Any]) -> Tensor:
        prompts, targets = [one.prompt for one in batch], [one.target for one in batch]
        before = padded([(END, *target[:-1]) for target in targets], self.device)
        probabilities = self._decode(before, self._encode(prompts))
        right = probabilities.gather(2, padded(targets, self.device)[..., None])
        return -(right[presence(targets, self.device)] + TINY).log().mean()

    def prefill(self, prompts: Sequence[Any]) -> tuple[Tensor, State]:
        state = self._encode(prompts)
        return self.step(state.symbols.new_full([len(prompts)], END), state), state

    def step(self, tokens: Tensor, state: State) -> Tensor:
        return self._decode(tokens[:, None], state)[:, 0]

    def _encode(self, prompts: Sequence[PiecePrompt]) -> State:
        ids, turns, segments, symbols = (
            padded([getattr(prompt, name) for prompt in prompts], self.device)
            for name in ("ids", "turns", "segments", "symbols")
        )
        encoded = self.encoder(ids, turns, presence([p.ids for p in prompts], self.device))

        starts = [prompt.segments.index(Segment.TEXT) for prompt in prompts]
        anchors = symbols.masked_fill(symbols == END, -1)
        anchors[range(len(prompts)), [start - 1 for start in starts]] = END

        def stretch(spans: list[range]) -> tuple[Tensor, Tensor]:
            places = padded(spans, self.device)[..., None]
            return encoded.take_along_dim(places, 1), presence(spans, self.device)

        # The history's stretch has the start mark, so it is never empty.
        history, in_history = stretch([range(start) for start in starts])
        text, in_text = stretch(
            [range(s, len(p.ids)) for s, p in zip(starts, prompts, strict=True)]
        )
        matched, used = torch.zeros_like(ids), encoded.new_zeros(ids.shape)
        layers = [layer.remember(history, text) for layer in self._layers]
        return State(
            encoded, segments, symbols, anchors, matched, used, in_history, in_text, layers
        )

    def _decode(self, symbols: Tensor, state: State) -> Tensor:
        """Append `symbols` [B, T] to `state`; gives the probabilities [B, T, S] after each."""
        places, clues = state.follow(symbols)
        # A copied piece is known by the encodings at its source and just after it.
        sources = [places @ state.encoded, pad(places, (1, -1)) @ state.encoded]
        first, state.steps = state.steps, state.steps + symbols.shape[1]
        states = (
            self.source(torch.cat(sources, -1))
            + self.symbols(symbols.clamp(max=self.symbols.num_embeddings - 1))
            + self.positions.weight[first : state.steps]
        )
        for index, layer in enumerate(self._layers):
            states, contexts, state.layers[index] = layer(
                states, state.layers[index], state.in_history, state.in_text
            )
        return self.output(
            self.norm(states), contexts, clues, state.encoded, state.segments, state.symbols
        )

    @property
    def _layers(self) -> list[Any]:
        return list(self.layers)

"""The gate with an editor's heads, after HCT (Jin et al. 2022): one pass judges and rewrites."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from cgm_core.candidates import Candidate
from cgm_core.gate.classifier import Gate, GateScores, Review
from cgm_core.generators.editor.heads import Heads
from cgm_core.generators.editor.proposing import propose, relevance_by_root
from cgm_core.generators.editor.reading import SIGN_VALUES, Reader, Reading
from cgm_core.generators.editor.splices import targets, wanted_words
from cgm_core.generators.editor.teaching import Lesson, editing_loss
from cgm_core.kernels.encoder import Encode, can_speed_up, fast_encoder
from cgm_core.kernels.tensors import padded, presence
from schemas import Example
from schemas.checkpoint import GateConfig
from schemas.settings import Policy

# A splice has many more choices than the gate's scores have, whose loss it would otherwise drown.
EDITING_WEIGHT = 0.1


class Editor(Gate):
    cuts_history = True

    def __init__(self, config: GateConfig, policies: Sequence[Policy] = ("full",)) -> None:
        super().__init__(config, policies)
        assert config.editor
        shape, size = config.editor, self.encoder.config.hidden_size
        most_tokens = self.encoder.config.max_position_embeddings - 2
        self.reader = Reader(self.tokenizer, shape.history_tokens, most_tokens)
        self.phrases = shape.phrases
        embedding_size = self.encoder.get_input_embeddings().embedding_dim
        self.signs = nn.Parameter(torch.zeros(sum(SIGN_VALUES), embedding_size))
        self.heads = Heads(size, len(shape.phrases), len(policies))
        self._packed: Encode | None = None

    def prepare(self, where: torch.device, precision: str) -> None:
        """The heads stay in fp32: they are small."""
        is_tuned = can_speed_up(self.encoder.config)
        super().prepare(where, "fp32" if is_tuned else precision)
        if is_tuned:
            self._packed = fast_encoder(self.encoder, precision)

    def lesson(
        self, example: Example, policy: Policy, scores: GateScores, reference: str
    ) -> Lesson:
        reading = self.reader.read(example)
        wanted = wanted_words(reading, reference)
        # A referent that was cut from the history leaves nothing to point at.
        taught = targets(reading, reference) if any(wanted) else []
        return Lesson(reading, policy, scores, taught, wanted)

    def loss(self, batch: Sequence[Lesson]) -> Tensor:  # type: ignore[override]
        # Dropout takes a third of a CPU's time, and a few passes over the data need none.
        self.encoder.eval()
        readings, policies = [one.reading for one in batch], [one.policy for one in batch]
        hidden, in_text = self.encode(readings)
        logits = self.gate_scores(hidden, in_text, policies)
        labels = logits.new_tensor([lesson.scores for lesson in batch])
        loss = nn.functional.binary_cross_entropy_with_logits(logits, labels)
        if not (rows := [row for row, lesson in enumerate(batch) if lesson.targets]):
            return loss
        scene = self.heads.scene(
            hidden[rows], [readings[row] for row in rows], self.policy_ids(policies)[rows]
        )
        editing = editing_loss(self.heads, scene, [batch[row] for row in rows], self.phrases)
        return loss + EDITING_WEIGHT * editing / len(batch)

    def _review(self, examples: list[Example], policy: Policy, min_need: float) -> list[Review]:
        readings = [self.reader.read(example) for example in examples]
        hidden, in_text = self.encode(readings)
        chances = self.gate_scores(hidden, in_text, [policy] * len(readings)).sigmoid()
        if chances.isnan().any():
            raise FloatingPointError("the model's output is not a number")
        gate_scores = [GateScores(*row) for row in chances.tolist()]
        scene = self.heads.scene(hidden, readings, self.policy_ids([policy] * len(readings)))
        proposals: dict[int, Candidate] = {}
        if rows := [row for row, scores in enumerate(gate_scores) if scores.need >= min_need]:
            needy = [readings[row] for row in rows]
            made = propose(self.heads, scene.of(rows), needy, self.phrases)
            proposals.update(zip(rows, made, strict=True))
        relevance = relevance_by_root(scene, readings)
        return [
            Review(reading.example, gate_scores[row], relevance[row], proposals.get(row))
            for row, reading in enumerate(readings)
        ]

    def encode(self, readings: Sequence[Reading]) -> tuple[Tensor, Tensor]:
        """The states [B, tokens, H], and which tokens are the text's."""
        device = self.signs.device
        ids = [reading.ids for reading in readings]
        present = presence(ids, device)
        places = torch.arange(present.shape[1], device=device)
        starts = places.new_tensor([[reading.text_start] for reading in readings])
        second = (places >= starts) & present
        signs = places.new_tensor([signs for reading in readings for signs in reading.signs])
        signs += places.new_tensor([0, *accumulate(SIGN_VALUES[:-1])])
        embedded = self.encoder.get_input_embeddings()(padded(ids, device))
        embedded[present] += nn.functional.embedding_bag(signs, self.signs, mode="sum")
        has_types = getattr(self.encoder.config, "type_vocab_size", 0) > 1
        types = {"token_type_ids": second.long()} if has_types else {}
        in_text = second & (places < present.sum(1, True) - 1)
        if not self._packed:
            output = self.encoder(inputs_embeds=embedded, attention_mask=present, **types)
            return output.last_hidden_state.float(), in_text
        hidden = self.encoder.embeddings(inputs_embeds=embedded, **types)
        hidden[present] = self._packed(hidden[present], list(map(len, ids)))
        return hidden, in_text

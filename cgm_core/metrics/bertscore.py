"""BERTScore F1 from the `bert-score` package, without idf weights or rescaling."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version

# The public scorer loads the model itself: with no bound on its input, and as T5 if its path has
# "t5" in it. So these two inner names are used, and the package has an upper bound.
from bert_score.utils import bert_cos_score_idf, model2layers

from cgm_core.checkpoint.hub import Pretrained
from cgm_core.metrics.embedder import BATCH_SIZE, load_embedder


class BertScore:
    metric = "bertscore_f1"

    def __init__(self, name: str) -> None:
        config = Pretrained(name).config()
        # The package's table of tuned layers knows many models by their name without the owner.
        known = [n for n in (name, name.rpartition("/")[2]) if n in model2layers]
        layer = model2layers[known[0]] if known else config.num_hidden_layers
        # The version of transformers decides how RoBERTa reads a first word, and so the score.
        versions = "|".join(f"{each}:{version(each)}" for each in ("bert-score", "transformers"))
        self.signature = f"{name}|layer:{layer}|idf:no|{versions}"

        model, self._tokenizer = load_embedder(name, layer)
        self._model = model.get_encoder() if config.is_encoder_decoder else model

    def score(self, rewrites: Sequence[str], references: Sequence[str]) -> list[float]:
        scores = [0.0] * len(rewrites)
        # The package raises on a blank string.
        places = [
            i for i, rewrite in enumerate(rewrites) if rewrite.strip() and references[i].strip()
        ]
        if not places:
            return scores
        ends = (self._tokenizer.cls_token_id, self._tokenizer.sep_token_id)
        precision_recall_f1 = bert_cos_score_idf(
            self._model,
            [references[i] for i in places],
            [rewrites[i] for i in places],
            self._tokenizer,
            idf_dict=defaultdict(lambda: 1.0, dict.fromkeys(ends, 0.0)),
            batch_size=BATCH_SIZE,
            device=self._model.device,
        )
        for place, f1 in zip(places, precision_recall_f1[:, 2].tolist(), strict=True):
            scores[place] = f1
        return scores

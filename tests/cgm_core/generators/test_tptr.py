import copy
from random import Random

import pytest
import torch
from transformers import BertTokenizer

from cgm_core import Rewriter, Turn
from cgm_core.generators.kinds import build_generator
from cgm_core.generators.search.beam import beam_search
from cgm_core.generators.search.greedy import greedy
from cgm_core.generators.search.stepwise import Lesson
from cgm_core.generators.tptr.lstm import BothWays
from cgm_core.generators.tptr.pieces import Splitter
from cgm_core.generators.tptr.symbols import END, PiecePrompter, choose_vocabulary
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.run import train
from schemas import Example
from schemas.checkpoint import GeneratorConfig, GeneratorShape
from schemas.recipe import Recipe

EXAMPLES = [
    Example(("I met Ada today.", "Good."), "Who is that?"),
    Example((), "Thanks."),
    Example(("你知道板泉井水吗", "知道", "真的", "😀"), "她是歌手"),
]
OUTPUTS = [("lambda", ()), ("lambda", ("of", "is")), ("joint", ()), ("none", ("who", "is", "?"))]
NETWORKS = pytest.mark.parametrize("kind", ["transformer", "lstm"])
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] the pizza ##s hut is it open ? . ' s 是 노트북 ##은 ##의"


def prompter(*vocabulary):
    tokenizer = BertTokenizer(
        {word: i for i, word in enumerate(WORDS.split())}, strip_accents=False
    )
    return PiecePrompter(Splitter(tokenizer), vocabulary, GeneratorShape(), context=128)


def model(kind, pointer="lambda", vocabulary=()):
    torch.manual_seed(0)
    shape = {"pointer": pointer, "vocabulary_size": len(vocabulary), "width": 64}
    transformer = shape | {"network": kind, "encoder_layers": 1}
    return build_generator(
        GeneratorConfig(backbone=None, transformer=transformer, vocabulary=vocabulary)
    )


@pytest.mark.parametrize(
    ("history", "text", "reference", "vocabulary"),
    [
        ("Pizza Hut sells pizzas.", "Is it open?", "Is Pizza Hut open?", ()),
        ("Order A-12/b costs $3.50", "Is it late?", "Is Order A-12/b late?", ()),
        ("The pizza is hot.", "And a price?", "And a price of the pizza?", ("of",)),
        ("Will Smith acts.", "How old is he?", "How old is Will Smith?", ()),
        ("A-12 is late.", "Where is it?", "Where is A-12?", ()),
        ("Set it to 20°C now", "Is that warm?", "Is 20°C warm?", ()),
        ("Zoë called.", "Is her pizza hot?", "Is Zoë's pizza hot?", ("'", "s")),
        ("你知道𠮷野家吗", "它是什么", "𠮷野家是什么", ()),
        ("我买了iPhone X", "它好用吗", "iPhone X好用吗", ()),
        ("노트북은 좋다", "가격은?", "노트북의 가격은?", ("##의",)),
    ],
)
def test_a_reference_comes_back_as_it_was_spelt(history, text, reference, vocabulary):
    writer = prompter(*vocabulary)
    prompt = writer.build(Example((history,), text))
    *symbols, end = writer.target(prompt, reference)
    assert (writer.output(prompt, symbols), end) == (reference, END)


def test_unknown_words_are_read_alike_and_written_apart():
    prompt = prompter().build(Example(("Zoë Åsa",), "Zoë"))
    assert prompt.ids == (2, 1, 1, 3, 1, 3)
    assert prompt.symbols == (END, 2, 3, END, 2, END)
    assert prompt.turns == (0, 1, 1, 1, 0, 0)


def test_history_gives_way_to_the_text_in_a_short_context():
    writer, text = prompter(), "is it open ? " * 25
    prompt = writer.build(writer.fit(Example(("the hut . " * 30, "the pizza . " * 30), text)))
    assert writer.fits(prompt)
    assert len(prompt.ids) > 120


def test_a_typed_mark_stays_text():
    prompt = prompter().build(Example((), "[SEP] [CLS]"))
    assert {2, 3}.isdisjoint(prompt.ids[1:-1])


def test_a_reference_that_cannot_be_written_is_no_target():
    assert prompter().target(prompter().build(EXAMPLES[0]), "Who is Bo?") is None


def test_the_vocabulary_starts_with_what_cannot_be_copied():
    labelled = [(Example(("a hut",), "a price"), "a price of a hut")]
    assert choose_vocabulary(Splitter(None), labelled, 2) == ("of", "a")


@NETWORKS
@pytest.mark.parametrize(("pointer", "vocabulary"), OUTPUTS)
@torch.no_grad()
def test_steps_in_a_batch_give_the_loss_of_each_row_alone(kind, pointer, vocabulary):
    network = model(kind, pointer, vocabulary)
    prompts = [network.prompter.build(example) for example in EXAMPLES]
    probabilities, state = network.prefill(prompts)
    written, logs = [], []
    for _ in range(4):
        assert probabilities.sum(-1).tolist() == pytest.approx([1, 1, 1])
        symbols = 1 + probabilities[:, 1:].argmax(-1)
        written.append(symbols)
        logs.append(probabilities[range(3), symbols].log())
        probabilities = network.step(symbols, state)
    targets, means = torch.stack(written, 1).tolist(), torch.stack(logs, 1).mean(1).tolist()
    alone = [-network.loss([lesson]).item() for lesson in map(Lesson, prompts, targets)]
    assert alone == pytest.approx(means, rel=1e-4)


@pytest.mark.parametrize(
    ("bias", "spelt"), [(30, "Who is that ?"), (-30, "I met Ada today . Good")]
)
@torch.no_grad()
def test_lambda_chooses_between_text_and_history(bias, spelt):
    network = model("transformer")
    network.output.shares.bias[0] = bias
    prompt = network.prompter.build(EXAMPLES[0])
    [probabilities], _ = network.prefill([prompt])
    likely = [symbol for symbol, chance in enumerate(probabilities) if chance > 1e-9 and symbol]
    assert [network.prompter.output(prompt, [symbol]) for symbol in likely] == spelt.split()


@NETWORKS
@torch.no_grad()
def test_a_large_batch_gives_each_row_what_it_gets_alone(kind):
    network = model(kind).eval()
    examples = [Example(("I met Ada. " * (n % 7),), "Who is that?") for n in range(30)]
    prompts = [network.prompter.build(example) for example in examples]
    for row, prompt in zip(network.prefill(prompts)[0], prompts, strict=True):
        [alone], _ = network.prefill([prompt])
        torch.testing.assert_close(row[: len(alone)], alone)


@torch.no_grad()
def test_an_lstm_layer_is_torchs_bidirectional_one_on_each_row_without_its_padding():
    torch.manual_seed(0)
    layer, whole = BothWays(8), torch.nn.LSTM(8, 4, bidirectional=True)
    back = {f"{name}_reverse": weight for name, weight in layer.back.state_dict().items()}
    whole.load_state_dict(layer.ahead.state_dict() | back)
    states, lengths = torch.randn(3, 5, 8), torch.tensor([5, 1, 3])
    encoded = layer(states, torch.arange(5) < lengths[:, None])
    for row, length in enumerate(lengths):
        torch.testing.assert_close(encoded[row, :length], whole(states[row, :length])[0])


@NETWORKS
@torch.no_grad()
def test_rows_that_are_reordered_keep_their_own_past(kind):
    network, order = model(kind), torch.tensor([2, 0, 0])
    _, state = network.prefill([network.prompter.build(example) for example in EXAMPLES])
    symbols, reordered = torch.tensor([2, 2, 2]), copy.deepcopy(state)
    reordered.select(order)
    torch.testing.assert_close(
        network.step(symbols, reordered), network.step(symbols, state)[order]
    )


@NETWORKS
def test_beams_agree_with_greedy_and_may_outnumber_the_symbols(kind):
    network = model(kind)
    prompts = [network.prompter.build(example) for example in EXAMPLES]
    assert [o.ids for o in beam_search(network, prompts, 1)] == [
        o.ids for o in greedy(network, prompts)
    ]
    assert beam_search(network, prompts[1:2], 16)[0].ended


@NETWORKS
def test_trained_from_scratch_it_copies_characters_that_it_never_saw(kind, tmp_path):
    def dialogue(number, name):
        said = [("user", f"你知道{name}吗", None), ("assistant", "知道", None)]
        said.append(("user", "她是歌手", f"{name}是歌手"))
        return [
            Turn(dialogue_id=str(number), turn_index=i, role=role, text=text, reference=reference)
            for i, (role, text, reference) in enumerate(said)
        ]

    random = Random(0)
    names = ["".join(chr(random.randrange(0x7000, 0x7800)) for _ in range(3)) for _ in range(400)]
    shape = {"network": kind, "width": 64, "encoder_layers": 1, "decoder_layers": 1}
    generator = {"backbone": "scratch", "transformer": shape, "learning_rate": 4e-3, "checks": 1}
    recipe = Recipe(sources=[{"input": "names"}], generator=generator, gate={"enabled": False})
    dialogues = [dialogue(*pair) for pair in enumerate(names)]
    train(recipe, Corpus.read(recipe, lambda _: dialogues), tmp_path, device="cpu")

    for precision in "fp32", "bf16", "int8":
        rewriter = Rewriter.load(tmp_path, min_confidence=0, precision=precision, device="cpu")
        result = rewriter.rewrite(["你知道𠮷龘犇吗", "知道"], "她是歌手😀")
        assert (result.rewrite, result.edits[0].source_turn) == ("𠮷龘犇是歌手😀", 0)

import json
import re
from pathlib import Path

import pytest

from pipelines.readers import read_dialogues
from recipes.corpora import camrest, chinese, followup, sources
from recipes.corpora.__main__ import main
from recipes.corpora.sets import NATIVE, SETS, UNBUILDABLE
from tests.recipes.made_sources import FILES

REPOSITORY = Path(__file__).parents[2]

PIZZA, FAR = "Pizza? = Pizza? / >Try Luna.", "Is it far? = Is Luna far?"
PRICES = "얼마? = 차는 얼마? / >천 원."
ANSWERED = "Why 1? = Why tea 1? / >Because."
# A dialogue a line. A reference follows =, and an assistant's turn begins with >.
EXPECTED = {
    "camrest.train": [f"{PIZZA} / {FAR} / >Try Luna."],
    "camrest.dev": [f"{FAR} / >No."],
    "camrest.test": [f"{FAR} / >No."],
    "task.test": [f"{PIZZA} / Far? = Is Luna far? / >Try Luna."],
    "canard.train": [">Cy - Youth / Born? = Cy born? / >1900 / Where? = Born where?"],
    "canard.dev": [">Ada - Youth / Born? = Ada born? / >1900 / Where? = Born where?"],
    "canard_more.train": ["Bo born? / >1900 / Where? = Born where?"],
    "qrecc.train": ["Tea? / Green? = Tea: Green? / >Yes. / Hot? = Tea: Hot?"],
    "qrecc_more.train": ["tea price / why = tea why"],
    "followup.train": ["who won in 1990? / and 1991? = who won in 1991?"],
    "cast.train": [
        "Why 1? = Why tea 1?",
        ANSWERED,
        "Why 1-1? = Why tea 1-1? / Why 1-3? = Why tea 1-3?",
        "Why 1-1? / Why 2-1? = Why tea 2-1?",
    ],
    "ikat.train": [ANSWERED] * 4,
    "incar.dev": ["Any pizza? / >Luna. / Go there. = Go to Luna. / >Going."],
    "incar.test": ["Any pizza? / >Luna. / Go there. = Go to Luna. / >Going."],
    "mudoco.dev": ["Who called? / >Bo's mum. / Don't call her. = Don't call Bo's mum."],
    "korean.train": [" / ".join([PRICES] * 3)] * 2,
    "korean.test": [" / ".join([PRICES] * 3)] * 2,
    "korean_switch.test": [" / ".join([PRICES] * 5)],
    "rewrite_zh.test": ["茶 / >好 / 贵吗 = 茶贵吗"],
    "sgd": ["Now a cab. / >When?"] * 19,
}


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """The made-up sources, in place of GitHub."""
    for (repository, name), content in FILES.items():
        path = tmp_path.joinpath("mirror", *repository, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    monkeypatch.setattr(sources, "RAW_FILES", (tmp_path / "mirror").as_uri())
    monkeypatch.chdir(tmp_path)
    return tmp_path / "mirror"


def read(name):
    dialogues, rejected = read_dialogues([f"data/{name}"])
    assert rejected == []
    return dialogues


def spelt(turn):
    said = f"{turn.text} = {turn.reference}" if turn.reference else turn.text
    return said if turn.role == "user" else f">{said}"


def test_every_set_is_built_from_its_source_and_reads_as_a_log(capsys):
    assert main(["data"]) == 0
    built = {Path(name).name.partition(".jsonl")[0]: read(name) for name in SETS}
    assert {
        name: [" / ".join(map(spelt, turns)) for turns in dialogues]
        for name, dialogues in built.items()
    } == EXPECTED
    assert [turn.domain for turn in built["korean_switch.test"][0]] == ["it"] * 4 + ["finance"] * 6
    assert [turn.domain for turn in built["sgd"][0]] == ["events", "cabs"]
    assert built["korean.train"][0][0].dialogue_id != built["korean.test"][0][0].dialogue_id
    assert all(Path("data", name).stat().st_size for name in NATIVE)

    printed = capsys.readouterr().out
    assert printed.count("DIFFERS from the set that was measured") == len(SETS)
    assert all(f"{name}: cannot be built" in printed for name in UNBUILDABLE)


@pytest.mark.parametrize(
    ("content", "message"), [(None, "save it as build"), ("one\ttwo\n", "shape"), ("", "no turns")]
)
def test_a_bad_source_is_named_and_stops_no_other_set(mirror, capsys, content, message):
    path = mirror.joinpath(*followup.FOLLOWUP, "train.tsv")
    path.unlink()
    if content is not None:
        path.write_text(content)
    assert main(["data", "--only", "followup", "mudoco"]) == 1
    assert re.search(f"followup.train.jsonl: FAILED.*{message}", capsys.readouterr().out)
    assert [path.name for path in Path("data/labelled").iterdir()] == ["mudoco.dev.jsonl"]


def test_a_set_is_never_replaced_and_a_source_is_fetched_once(mirror):
    assert main(["data", "--only", "followup"]) == 0
    built = Path("data/labelled/followup.train.jsonl")
    first = built.read_bytes()
    built.write_text("mine")
    mirror.rename("gone")
    assert main(["data", "--only", "followup"]) == main(["again", "--only", "followup"]) == 0
    assert built.read_text() == "mine"
    assert Path("again/labelled/followup.train.jsonl").read_bytes() == first


def test_every_file_that_a_recipe_names_is_built_or_is_said_not_to_be():
    recipes = "".join(path.read_text("utf-8") for path in REPOSITORY.glob("recipes/**/*.toml"))
    named = set(re.findall(r'\$CGM_DATA/([^"]+)"', recipes))
    assert named
    assert [name for name in named if not name.startswith((*SETS, *NATIVE, *UNBUILDABLE))] == []


def test_the_published_files_give_the_sets_that_were_measured(shared_data, mirror, capsys):
    for repository, name, published in (
        (camrest.GECOR, camrest.ANNOTATED, "CamRest676_annotated.json"),
        (camrest.CGM, camrest.TAGGED.format("test"), "cgm_camrest_test.jsonl"),
        (chinese.REWRITE, chinese.CORPUS, "rewrite_corpus.txt"),
    ):
        mirror.joinpath(*repository, name).write_bytes(
            (shared_data / "native" / published).read_bytes()
        )
    assert main(["data", "--only", "camrest.test", "task.test", "rewrite_zh"]) == 0
    assert capsys.readouterr().out.count("the same as the set that was measured") == 3

import pytest

from pipelines.readers import ReadSettings, read_dialogues
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.linking.link import link
from pipelines.readers.reading import read_split

MARCH, APRIL = "2024-03-05T10:00:07", "2024-04-05T10:00:07"


def request(said, **fields):
    """`said` ends with the reply. A capital letter is the assistant's."""
    *sent, reply = ({"role": "bot" if text.isupper() else "user", "content": text} for text in said)
    prompt = {"role": "system", "content": f"It is {len(said)} o'clock."}
    return {"messages": [prompt, *sent], "response": {"choices": [{"message": reply}]}, **fields}


def texts(dialogues):
    return sorted("".join(t[-1] for t in turns if "system" not in t) for turns in dialogues)


@pytest.mark.parametrize(
    ("requests", "dialogues"),
    [
        ("aA aAbB aAbBcC", "aAbBcC"),
        ("aX aA aAbX aAbB", "aAbB"),
        ("aA aAbB bBcC cCdD", "aAbBcCdD"),
        ("aAbB aA", "aAbB"),
        ("aA aAbB aAxX aAxXyY", "aAbB aAxXyY"),
        ("aA tT aAbB", "aAbB tT"),
        ("aA bB bC", "aAbBbC"),
        ("aA aAaA aAaAaB", "aAaAaB"),
        ("aA aAyB yByC yCyD", "aAyByCyD"),
        ("yA yAyA yAyA yAyA", "yAyAyAyA"),
        ("yA AyB ByC", "yAyByC"),
        ("yA yB", "yAyB"),
        ("aA aAbX aA aAbB", "aAbB aAbX"),
    ],
)
def test_a_session_has_each_turn_once(said, write, requests, dialogues):
    records = [request(each, session_id="s") for each in requests.split()]
    assert texts(said("log.jsonl", records)) == dialogues.split()
    [split] = plan_reading([write("log.jsonl", records)], ReadSettings())
    linked = link(turns := list(read_split(split)))
    assert len(turns) == len(linked.turns) + linked.repeated


@pytest.mark.parametrize("session", [{}, {"session_id": "s"}])
@pytest.mark.parametrize(
    ("march", "april", "dialogues"),
    [
        ("aA aAbX", "aA aAbB", "aAbB aAbX"),
        ("aA", "aA aAbB", "aA aAbB"),
        ("aAbX", "aAbB", "aAbB aAbX"),
    ],
)
def test_requests_a_month_apart_are_no_retries(said, session, march, april, dialogues):
    records = [
        request(each, timestamp=time, **session)
        for time, requests in [(MARCH, march), (APRIL, april)]
        for each in requests.split()
    ]
    assert texts(said("log.jsonl", records)) == dialogues.split()


def chat(said, time=None):
    roles = ["bot" if text.isupper() else "user" for text in said]
    messages = [{"role": r, "content": t, "ts": time} for r, t in zip(roles, said, strict=True)]
    return {"id": "c", "messages": messages}


@pytest.mark.parametrize(
    ("records", "dialogues"),
    [
        ([chat("aA", MARCH), chat("aAbB", APRIL)], {"c": "aA", "c/2024-04-05": "aAbB"}),
        ([chat("xX", APRIL), chat("aA", MARCH)], {"c": "aA", "c/2024-04-05": "xX"}),
        ([chat("aAbB", MARCH), chat("aAbBcC", APRIL)], {"c": "aAbBcC"}),
        ([chat("aAbB", MARCH), chat("aAbB", APRIL)], {"c": "aAbB", "c/2024-04-05": "aAbB"}),
        ([chat("aAbB"), chat("aAbB")], {"c": "aAbB"}),
        ([chat("yA"), chat("yA")], {"c": "yAyA"}),
        (
            [{"chat_id": "c", "query": "y", "answer": each} for each in ("", "A", "B")],
            {"c": "yyAyB"},
        ),
    ],
    ids=["same opening", "other words", "resumed", "same words", "saved twice", "short", "rows"],
)
def test_chats_under_one_id(write, records, dialogues):
    found, _ = read_dialogues(write("log.jsonl", records))
    assert {turns[0].dialogue_id: "".join(t.text for t in turns) for turns in found} == dialogues


@pytest.mark.parametrize(
    ("requests", "dialogues"),
    [
        ("aA xX aAbB xXyY", "aAbB xXyY"),
        ("aA aA aAbB aAcC", "aAbB aAcC"),
        ("aA aX aXyY aAbB", "aAbB aXyY"),
        ("aA aAbX aAbB", "aAbB"),
        ("aAbX aAbB aAbB aA aAbC", "aAbB aAbB aAbC aAbX"),
    ],
    ids=["interleaved", "same opening", "other reply", "retried", "several people"],
)
@pytest.mark.parametrize("own_id", ["id", "trace_id", "session_id"])
def test_without_a_session_requests_are_joined_by_their_history(said, requests, dialogues, own_id):
    records = [request(each, **{own_id: n}) for n, each in enumerate(requests.split())]
    assert texts(said("log.jsonl", records)) == dialogues.split()


def test_a_turn_points_to_the_request_that_first_had_it(write, tmp_path):
    write("1.jsonl", [request(each, trace_id="s") for each in ("aA", "aAbB")])
    write("2.jsonl", [request("bBcC", trace_id="s")])
    [turns], _ = read_dialogues(tmp_path)
    places = [(t.dialogue_id, t.source_file[-7], t.source_line) for t in turns if t.role == "user"]
    assert places == [("s", "1", 1), ("s", "1", 2), ("s", "2", 1)]


def test_a_batchs_replies_join_its_requests(write, tmp_path):
    whole = {name: request(said) for name, said in [("1", "aAbB"), ("2", "xX")]}
    write(
        "in.jsonl",
        [{"custom_id": n, "body": {"messages": r["messages"]}} for n, r in whole.items()],
    )
    done = {"id": "b1", "custom_id": "1", "response": {"body": whole["1"]["response"]}}
    write("done.jsonl", [done, {"id": "b2", "custom_id": "2", "response": None, "error": "busy"}])
    dialogues, rejected = read_dialogues(tmp_path)
    found = ["".join(t.text for t in turns if t.role != "system") for turns in dialogues]
    assert (found, rejected) == (["aAbB", "x"], [])

import pytest

from pipelines.readers import read_dialogues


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
    ],
    ids=["growing", "retried", "window", "late", "edited", "side call", "stateful", "same words"],
)
def test_a_session_has_each_turn_once(said, requests, dialogues):
    records = [request(each, session_id="s") for each in requests.split()]
    assert texts(said("log.jsonl", records)) == dialogues.split()


@pytest.mark.parametrize(
    ("requests", "dialogues"),
    [
        ("aA xX aAbB xXyY", "aAbB xXyY"),
        ("aA aA aAbB aAcC", "aAbB aAcC"),
        ("aA aX aXyY aAbB", "aAbB aXyY"),
        ("aA aAbX aAbB", "aAbB"),
    ],
    ids=["interleaved", "same opening", "other reply", "retried"],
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

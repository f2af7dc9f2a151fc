"""A few made-up records in the shape of each source, by the place of its file."""

import json

from recipes.corpora import (
    camrest,
    canard,
    chinese,
    followup,
    incar,
    korean,
    mudoco,
    qrecc,
    sgd,
    trec,
)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def exchange(whole, ellipsis="", coreference=""):
    said = {"transcript_with_ellipsis": ellipsis, "transcript_with_coreference": coreference}
    return {"usr": said | {"transcript_complete": whole}, "sys": {"sent": "Try  Luna. "}}


def restaurant(number, *forms):
    return {"dialogue_id": number, "dial": [exchange("Pizza?"), exchange("Is Luna far?", *forms)]}


def tagged(number):
    example = {"dial_id": [f"dial-{number}-0"], "tag": "c", "sys": {"sent": "No."}}
    return lines([example | {"source": "@@$Luna is $5.$Is it far?", "target": "Is Luna far?"}])


def questions(article):
    first = {"History": [article, "Youth"], "Question": "Born?", "Rewrite": f"{article} born?"}
    history = [*first["History"], "Born?", "1900"]
    second = {"History": history, "Question": "Where?", "Rewrite": "Born where?"}
    return [
        said | {"QuAC_dialog_id": article, "Question_no": number}
        for number, said in enumerate((first, second), 1)
    ]


def sampled(question, *context):
    said = {"Question": question, "Truth_rewrite": f"Tea: {question}", "NewContext": context}
    return said | {"Conversation_no": 7, "Turn_no": len(context) // 2 + 1}


def result(qid, question):
    return {"qid": qid, "question": question, "rewritten_question": f"tea {question}"}


def topic(turns, text, reference, answer=None, numbers=(1,)):
    said = [{"number": n, text: f"Why {n}?", reference: f"Why tea {n}?"} for n in numbers]
    return {"number": 1, turns: [each | ({answer: "Because."} if answer else {}) for each in said]}


def drive(base):
    rewrite = {"base_utt_idx": base, "reformulated_utt": "Go to Luna."}
    said = ["Any pizza?", "Luna.", "Go there.", "Going."]
    turns = [
        {"turn": "assistant" if place % 2 else "driver", "data": {"utterance": text}}
        for place, text in enumerate(said)
    ]
    turns[-1]["reformulation"] = rewrite
    return {"dialogue": turns, "scenario": {"task": {"intent": "navigate"}}}


def decoded(name, *context):
    said = {"USR": "<CUR> Do n't call her .", "QR_REF": "Do n't call Bo 's mum ."}
    return said | {"example_id": name, "CTX": context}


def asked_in_korean(name):
    said = {"question": "얼마?", "target": "차는 얼마?", "answer": "천 원.", "tag": "e"}
    return [said | {"dial_id": [f"{name}-{number}"]} for number in range(3)]


def booking(path):
    turns = [
        {"speaker": "USER", "utterance": "Now a cab.", "frames": ["Events_2", "Cabs_1"]},
        {"speaker": "SYSTEM", "utterance": "When?", "frames": ["Cabs_1"]},
    ]
    turns = [said | {"frames": [{"service": name} for name in said["frames"]]} for said in turns]
    return [{"dialogue_id": path[-8:-5], "turns": turns}]


MANUAL = "manual_rewritten_utterance"
CAST_2020, CAST_2021, CAST_2022 = trec.CAST_TOPICS
*IKAT_EARLIER, IKAT_2025 = trec.IKAT_TOPICS
FILES = {
    (camrest.GECOR, camrest.ANNOTATED): [
        restaurant(0, "", "Is it far?"),
        restaurant(1),
        restaurant(2),
        restaurant(540, "Far?", "Is it far?"),
    ],
    (camrest.CGM, camrest.TAGGED.format("valid")): tagged(1),
    (camrest.CGM, camrest.TAGGED.format("test")): tagged(2),
    (canard.CANARD, "data/release/dev.json"): questions("Cy") + questions("Ada"),
    (canard.CANARD, "data/release/train.json"): questions("Ada") + questions("Bo"),
    (qrecc.INFOCQR, qrecc.SAMPLE): [
        sampled("Hot?", "Tea?", "", "Green?", "Yes."),
        sampled("Green?", "Tea?", ""),
    ],
    (qrecc.FUNCTION, qrecc.TEST_RESULTS): lines(
        [result("trec_1_1", "what"), result("nq_2_1", "price"), result("nq_2_2", "why")]
    ),
    (followup.FOLLOWUP, "train.tsv"): "who won in 1990?\tand 1991?\twho won in 1991?\t3\r\n",
    (trec.CAST, CAST_2020): [topic("turn", "raw_utterance", MANUAL)],
    (trec.CAST, CAST_2021): [topic("turn", "raw_utterance", MANUAL, "passage")],
    (trec.CAST, CAST_2022): [
        topic("turn", "utterance", MANUAL, numbers=("1-1", branch)) for branch in ("1-3", "2-1")
    ],
    **{
        (trec.IKAT, path): [topic("turns", "utterance", "resolved_utterance", "response")]
        for path in IKAT_EARLIER
    },
    (trec.IKAT, IKAT_2025): [
        topic("responses", "user_utterance", "resolved_utterance", "response")
    ],
    **{(incar.ALEXA, incar.PUBLIC.format(part)): [drive(0), drive(2)] for part in ("dev", "test")},
    (mudoco.CREAD, mudoco.DECODED): {
        "decode-dev": [
            decoded("calling-dial0-turn0"),
            decoded("calling-dial0-turn2", "<USR> Who called ?", "<SYS> Bo 's mum ."),
            decoded("calling-dial1-turn2", "<USR> Who called ?", "<SYS> Bo 's mum ."),
        ]
    },
    **{
        (camrest.CGM, path): lines(asked_in_korean("dial-1") + asked_in_korean("dial-0"))
        for path in korean.FILES.values()
    },
    (camrest.CGM, korean.SWITCHES): lines(
        [{"sub_input": "차$네", "input": "왜", "gen_label": "왜"}]
    ),
    (chinese.REWRITE, chinese.CORPUS): "一\t\t二\t\t三\t\t四\n" * 18_000
    + "茶\t\t好\t\t贵吗\t\t茶贵吗\n",
    **{(sgd.SGD, path): booking(path) for path in sgd.FILES},
}

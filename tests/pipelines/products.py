"""One chat, as each product writes it."""

import csv
import io
import json
import re
import shlex

Q1, A1 = "Who wrote Dune?", "Frank Herbert wrote it."
Q2, A2 = "When was he born?", "He was born in 1920."
WRONG = "Isaac Asimov wrote it."
CHAT = [("user", Q1), ("assistant", A1), ("user", Q2), ("assistant", A2)]
SPOKEN = [f"{role}: {text}" for role, text in CHAT]
MESSAGES = [{"role": role, "content": text} for role, text in CHAT]
LANGCHAIN = [("human" if role == "user" else "ai", text) for role, text in CHAT]


def table(header, *rows):
    out = io.StringIO()
    csv.writer(out).writerows([header.split(","), *rows])
    return out.getvalue()


def offered(message):
    """The settings that a message's own flags give."""
    words = shlex.split(re.search(r"try (--.*?)(;|, or pass)", message)[1])
    settings = {}
    for flag, pair in zip(words[::2], words[1::2], strict=True):
        settings.setdefault(flag[2:], {}).update([pair.split("=", 1)])
    return settings


def parts(text, kind="text"):
    return [{"type": kind, "text": text}]


_MARKED_UP = (
    '\ue200entity\ue202["people","Frank Herbert","novelist"]\ue201 wrote it.'
    " \ue200cite\ue202turn0search1\ue201"
)


def _chatgpt():
    def text(*said):
        return {"content_type": "text", "parts": list(said)}

    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-1"}
    nodes = [
        ("about", "root", "user", {"content_type": "user_editable_context", "user_profile": "Bo"}),
        ("q1", "about", "user", text(Q1)),
        ("think", "q1", "assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hm"}]}),
        ("recap", "think", "assistant", {"content_type": "reasoning_recap", "content": "2 s"}),
        ("call", "recap", "assistant", {"content_type": "code", "text": "search('Dune')"}),
        ("found", "call", "tool", {"content_type": "execution_output", "text": "1965"}),
        ("a1", "found", "assistant", text(_MARKED_UP)),
        ("q2", "a1", "user", {"content_type": "multimodal_text", "parts": [picture, Q2]}),
        ("a2", "q2", "assistant", text(A2)),
        ("dead", "q1", "assistant", text(WRONG)),
    ]
    mapping = {"root": {"id": "root", "parent": None, "message": None}}
    for time, (name, parent, role, content) in enumerate(nodes, 1700000000):
        message = {"author": {"role": role}, "create_time": time, "content": content}
        message["recipient"] = "web" if name == "call" else "all"
        mapping[name] = {"id": name, "parent": parent, "children": [], "message": message}
    return [{"title": "Dune", "mapping": mapping, "current_node": "a2", "conversation_id": "c"}]


def _claude():
    thought = {"type": "thinking", "thinking": "Asimov?"}
    nodes = [("q1", "0", Q1), ("dead", "q1", WRONG), ("a1", "q1", A1), ("q2", "a1", Q2)]
    messages = [
        {
            "uuid": name,
            "text": text if name[0] == "q" else f"Asimov? {text}",
            "content": [thought] * (name[0] != "q") + parts(text),
            "sender": "human" if name[0] == "q" else "assistant",
            "created_at": f"2025-01-01T00:00:0{second}Z",
            "parent_message_uuid": parent,
        }
        for second, (name, parent, text) in enumerate([*nodes, ("a2", "q2", A2)])
    ]
    return [{"uuid": "c", "name": "Dune", "chat_messages": messages}]


def _open_webui():
    thought = '<details type="reasoning" done="true">\n> Asimov?\n</details>\n'
    nodes = [("0", None, 0, Q1), ("1", "0", 1, thought + A1), ("2", "1", 0, Q2), ("3", "2", 1, A2)]
    messages = {
        name: {"id": name, "parentId": parent, "role": CHAT[side][0], "content": text}
        for name, parent, side, text in [*nodes, ("4", "0", 1, WRONG)]
    }
    messages["3"] |= {"content": "", "output": _output(A2)}
    history = {"currentId": "3", "messages": messages}
    return [{"id": "c", "chat": {"title": "Dune", "messages": [], "history": history}}]


def _intercom():
    def part(kind, author, text):
        return {"part_type": kind, "body": text and f"<p>{text}</p>", "author": {"type": author}}

    said = [
        part("assignment", "bot", None),
        part("note", "admin", WRONG),
        part("note_and_reopen", "admin", WRONG),
        part("comment", "admin", A1),
        part("comment", "lead", Q2),
        part("close", "admin", A2),
    ]
    source = {"type": "conversation", "body": f"<p>{Q1}</p>", "author": {"type": "lead"}}
    return [{"id": "c", "source": source, "conversation_parts": {"conversation_parts": said}}]


def _connect():
    joined = {"Type": "EVENT", "ParticipantRole": "CUSTOMER", "ContentType": "application/x.joined"}
    speakers = [("CUSTOMER", "Bo"), ("SYSTEM", "BOT"), ("CUSTOMER", "Bo"), ("AGENT", "Al")]
    said = [
        {"Type": "MESSAGE", "Content": text, "ParticipantRole": role, "DisplayName": name}
        for (role, name), (_, text) in zip(speakers, CHAT, strict=True)
    ]
    return {
        "ContactId": "c",
        "Participants": [{"ParticipantId": "p"}],
        "Transcript": [joined, *said],
    }


def _completion(text):
    return {"choices": [{"message": {"role": "assistant", "content": text}}]}


def _output(text):
    message = {"type": "message", "role": "assistant", "content": parts(text, "output_text")}
    return [{"type": "reasoning", "summary": parts(WRONG, "summary_text")}, message]


_EVENTS = [
    {"event": "action", "name": "action_listen"},
    {"event": "slot", "name": "author", "value": "Asimov"},
    *({"event": "user" if role == "user" else "bot", "text": text} for role, text in CHAT),
]
_CLASSES = {"human": "HumanMessage", "ai": "AIMessage"}
_CALL = {"type": "tool_use", "id": "t", "name": "search", "input": {"text": WRONG}}

PRODUCTS = {
    "chatgpt.json": json.dumps(_chatgpt()),
    "claude.json": json.dumps(_claude()),
    "open_webui.json": json.dumps(_open_webui()),
    "intercom.jsonl": _intercom(),
    "connect.json": json.dumps(_connect(), indent=2),
    "batch.jsonl": [{"custom_id": "c", "body": {"model": "m", "messages": MESSAGES}}],
    "responses.jsonl": [
        {
            "instructions": "Be brief.",
            "input": [
                {"role": "user", "content": parts(Q1, "input_text")},
                {"type": "function_call", "call_id": "t", "arguments": "{}"},
                {"type": "function_call_output", "call_id": "t", "output": WRONG},
                *_output(A1),
                MESSAGES[2],
            ],
            "output": _output(A2),
        }
    ],
    "responses_chained.jsonl": [
        {"id": "r2", "previous_response_id": "r1", "input": Q2, "output": _output(A2)},
        {"id": "r1", "previous_response_id": None, "input": Q1, "output": _output(A1)},
    ],
    "responses_objects.jsonl": [
        {"id": name, "object": "response", "previous_response_id": previous, "input": asked}
        | {"text": {"format": {"type": "text"}}, "output": [o | {"id": "m"} for o in _output(a)]}
        for name, previous, asked, a in [("r1", None, Q1, A1), ("r2", "r1", [MESSAGES[2]], A2)]
    ],
    "anthropic.jsonl": [
        {
            "max_tokens": 500,
            "system": parts("Be brief."),
            "messages": [
                MESSAGES[0],
                {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, _CALL]},
                {"role": "user", "content": [{"type": "tool_result", "content": parts(WRONG)}]},
                {"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]},
                *MESSAGES[1:],
            ],
        }
    ],
    "gemini.jsonl": [
        {
            "contents": [
                {"role": r.replace("assistant", "model"), "parts": [{"text": t}]} for r, t in CHAT
            ]
        }
    ],
    "langgraph.jsonl": [
        {"values": {"messages": [{"type": kind, "content": text} for kind, text in LANGCHAIN[:n]]}}
        | {"config": {"configurable": {"thread_id": "c"}}}
        for n in (1, 2, 3, 4)
    ],
    "langgraph_history.json": json.dumps(
        [
            {"values": {"messages": [{"type": kind, "content": t} for kind, t in LANGCHAIN[:n]]}}
            | {"checkpoint": {"thread_id": "c"}, "created_at": f"2025-01-01T00:00:0{n}Z"}
            for n in (4, 3, 2, 1, 0)
        ]
    ),
    "chatwoot.jsonl": [
        {"event": event, "content": text, "message_type": kind, "private": text == WRONG}
        | {"sender": {"type": "user"}, "conversation": {"id": 7}}
        for event, kind, text in [
            ("message_created", "incoming", Q1),
            ("message_updated", "incoming", Q1),
            ("message_created", "outgoing", WRONG),
            ("message_created", "activity", "Assigned to Al"),
            ("message_created", "outgoing", A1),
            ("message_created", "incoming", Q2),
            ("message_created", "template", A2),
        ]
    ],
    "freshdesk.jsonl": [
        {"ticket_id": 1, "body_text": t, "incoming": role == "user", "private": t == WRONG}
        for role, t in [*CHAT, ("assistant", WRONG)]
    ],
    "help_scout.jsonl": [
        {
            "id": 1,
            "threads": [
                {
                    "type": kind,
                    "body": text,
                    "createdBy": {"type": "customer" if kind == "customer" else "user"},
                }
                for kind, text in [
                    ("customer", Q1),
                    ("note", WRONG),
                    ("message", A1),
                    ("customer", Q2),
                    ("message", A2),
                ]
            ],
        }
    ],
    "langchain_dumps.jsonl": [
        [
            {"lc": 1, "type": "constructor", "id": ["x", _CLASSES[kind]], "kwargs": {"content": t}}
            for kind, t in LANGCHAIN
        ]
    ],
    "langchain_store.csv": table(
        "id,session_id,message",
        *([1, "c", json.dumps({"type": k, "data": {"content": t}})] for k, t in LANGCHAIN),
    ),
    "vercel_ui.jsonl": [
        {
            "id": "c",
            "messages": [
                {
                    "role": role,
                    "parts": [{"type": "step-start"}, *parts(WRONG, "reasoning"), *parts(t)],
                }
                for role, t in CHAT
            ],
        }
    ],
    "vercel_rows.csv": table(
        "id,chatId,role,parts", *([1, "c", role, json.dumps(parts(text))] for role, text in CHAT)
    ),
    "litellm.jsonl": [
        {
            "id": f"chatcmpl-{n}",
            "trace_id": f"t{n}",
            "messages": MESSAGES[:n],
            "response": _completion(a),
        }
        for n, a in [(1, A1), (3, A2)]
    ],
    "litellm_spend.csv": table(
        "request_id,user,session_id,messages,proxy_server_request,response",
        *(
            [n, "Bo", n, "{}", json.dumps({"messages": MESSAGES[:n]}), json.dumps(_completion(a))]
            for n, a in [(1, A1), (3, A2)]
        ),
    ),
    "rasa.json": json.dumps({"sender_id": "c", "latest_message": {"text": Q2}, "events": _EVENTS}),
    "rasa_store.csv": table(
        "id,sender_id,type_name,data", *([1, "c", e["event"], json.dumps(e)] for e in _EVENTS)
    ),
    "dify.csv": table(
        "conversation_id,query,answer,total_price", ["c", Q1, A1, 0], ["c", Q2, A2, 0]
    ),
    "dify_table.csv": table(
        "conversation_id,inputs,query,message,answer",
        *(["c", "{}", CHAT[n][1], json.dumps(MESSAGES[: n + 1]), CHAT[n + 1][1]] for n in (0, 2)),
    ),
    "dify_api.json": json.dumps(
        {
            "data": [
                {"conversation_id": "c", "query": q, "answer": a} for q, a in [(Q1, A1), (Q2, A2)]
            ]
        }
    ),
    "slack.json": json.dumps(
        [{"type": "message", "subtype": "channel_join", "text": "<@U1> has joined", "ts": "1.5"}]
        + [
            {"type": "message", "text": text, "ts": f"{n}.5", "thread_ts": "2.5"}
            | ({"bot_id": "B1"} if role == "assistant" else {"user": "U1"})
            for n, (role, text) in enumerate(CHAT, 2)
        ]
    ),
    "newest_first.json": json.dumps(
        {"data": [m | {"thread_id": "c", "created_at": n} for n, m in enumerate(MESSAGES)][::-1]}
    ),
    "traces.jsonl": [
        {"sessionId": "c", "input": MESSAGES[:n], "output": answer}
        for n, answer in [(1, A1), (3, A2)]
    ],
    "speaker_pairs.jsonl": [{"dialog": [list(pair) for pair in CHAT]}],
    "gradio.jsonl": [{"history": [[Q1, A1], [Q2, A2]]}],
    "history_and_turn.jsonl": [{"history": MESSAGES[:2], "query": Q2, "response": A2}],
    "envelope.json": json.dumps({"conversations": [{"id": "c", "messages": MESSAGES}]}),
    "pandas.csv": table("id,messages", ["c", repr(MESSAGES)]),
    "nested_rows.jsonl": [{"sessionId": "c", "message": message} for message in MESSAGES],
}


def _each(form):
    return [form(number, role == "user", text) for number, (role, text) in enumerate(CHAT)]


def _slack_app(number, is_user, text):
    shown = {"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": text}}]}
    app = {"bot_id": "B1", "text": ""} | (shown if number == 1 else {"attachments": parts(text)})
    own = {"type": "message", "ts": f"170000000{number}.000100", "thread_ts": "1", "user": "U1"}
    return own | ({"text": text} if is_user else app)


def _connect_stream(number, is_user, text):
    picker = {"templateType": "QuickReply", "data": {"content": {"title": text, "elements": []}}}
    return {
        "AbsoluteTime": f"2025-01-01T00:00:0{number}.000Z",
        "Content": json.dumps(picker) if number == 1 else text,
        "Type": "MESSAGE",
        "ParticipantRole": "CUSTOMER" if is_user else "CUSTOM_BOT",
        "InitialContactId": "c",
    }


def _open_webui_row(number, is_user, text):
    said = (
        {"content": text, "output": None} if is_user else {"content": "", "output": _output(text)}
    )
    own = {"id": f"c-{number}", "chat_id": "c", "parent_id": str(number - 1) if number else None}
    return own | {"role": CHAT[number][0], "status_history": None, "done": True} | said


def _rasa_row(number, is_user, text):
    event = {"event": ["user", "bot", "user", "agent"][number], "text": text, "data": None}
    return [number, "c", json.dumps(event)]


def _help_scout_thread(number, is_user, text):
    by = {"type": "customer" if is_user else "system_user"}
    return {
        "type": "beaconchat",
        "body": text,
        "createdBy": by,
        "createdAt": f"2025-01-0{number + 1}",
    }


def _freshdesk_reply(number, is_user, text):
    return {"body_text": text, "incoming": is_user, "private": False}


_MESSAGES_OF_LANGCHAIN = [{"type": kind, "content": text} for kind, text in LANGCHAIN]
PRODUCTS |= {
    "slack_app.json": json.dumps(_each(_slack_app)),
    "connect_stream.jsonl": _each(_connect_stream)[::-1],
    "open_webui_rows.jsonl": _each(_open_webui_row),
    "rasa_broker.csv": table("id,sender_id,data", *_each(_rasa_row)),
    "help_scout_list.json": json.dumps(
        {
            "_embedded": {
                "conversations": [
                    {
                        "id": 1,
                        "threads": 4,
                        "_embedded": {"threads": _each(_help_scout_thread)[::-1]},
                    }
                ]
            }
        }
    ),
    "freshdesk_ticket.jsonl": [
        {"id": 1, "description_text": Q1, "conversations": _each(_freshdesk_reply)[1:]}
    ],
    "dify_console.json": json.dumps(
        {
            "data": [
                {"conversation_id": "c", "inputs": {}, "query": q, "answer": a}
                | {"message": [{"role": "user", "text": WRONG}]}
                for q, a in [(Q1, A1), (Q2, A2)]
            ]
        }
    ),
    "langgraph_of_a_list.jsonl": [
        {"values": _MESSAGES_OF_LANGCHAIN[:n], "checkpoint": {"thread_id": "c"}}
        | {"metadata": {"writes": {"agent": _MESSAGES_OF_LANGCHAIN[1:2]}}}
        for n in range(5)
    ],
    "langchain_mongodb.jsonl": [
        {"SessionId": "c", "History": json.dumps({"type": message["type"], "data": message})}
        for message in _MESSAGES_OF_LANGCHAIN
    ],
    "labelled_strings.jsonl": [{"dialogue": [f"{role.title()}: {text}" for role, text in CHAT]}],
    "any_envelope.json": json.dumps({"tickets": [{"id": "c", "comments": MESSAGES}]}),
}
PRODUCTS["requests_in_an_object.json"] = json.dumps({"data": PRODUCTS["litellm.jsonl"]})
ZENDESK = table(
    "id,ticket_id,type,author_id,body,public",
    *([n, 7, "Comment", 90 + n % 2, text, "true"] for n, (_, text) in enumerate(CHAT)),
    [4, 7, "Comment", 91, WRONG, "false"],
)
PRODUCTS["dialogflow.jsonl"] = [
    {
        "conversation_name": "projects/p/sessions/c",
        "request_time": f"2025-01-01 00:00:0{second} UTC",
        "request": json.dumps({"queryInput": {"text": {"text": question}}}),
        "response": {
            "queryResult": {"text": question, "responseMessages": [{"text": {"text": [a]}}]}
        },
    }
    for second, question, a in [(2, Q2, A2), (1, Q1, A1)]
]

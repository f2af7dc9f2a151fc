"""Requests that each repeat the history so far, made into dialogues that have each turn once.

Requests are matched by what the user said, since a client may send a reply back in another form.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import cast

from pipelines.readers.linking.links import Requested, numbered
from schemas import Turn

Asked = tuple[str, ...]
Said = tuple[tuple[str, str], ...]

# Keeps the cost linear where one session id covers many dialogues.
_RECENT_BRANCHES = 50


def are_snapshots(records: list[list[Turn]]) -> bool:
    """Whether a record of the dialogue holds all of the one before it, and more."""
    said = ([(turn.role, turn.text) for turn in _spoken(record)] for record in records)
    return any(0 < len(a) < len(b) and b[: len(a)] == a for a, b in pairwise(said))


def join_session(dialogue_id: str, requests: list[list[Turn]]) -> Iterator[list[Turn]]:
    """A request that changes an earlier question starts a branch, which is a dialogue too."""
    # Otherwise the server keeps the history, and each request holds only what is new.
    sends_history = any(len(_said(_sent(request))) > 1 for request in requests)
    branches: list[list[Turn]] = []
    # A batch's replies come in a file of their own.
    for request in sorted(requests, key=lambda request: _is_reply(request[0])):
        asked, recent = _asked(request), branches[-_RECENT_BRANCHES:][::-1]
        if branches and not (asked and (sends_history or len(_asked(branches[-1])) == 1)):
            branches[-1] += _without_old_prompts(request, branches[-1])
            continue
        shares = [_overlap(_asked(branch), asked) for branch in recent]
        if any(shares):
            _go_on(recent[shares.index(max(shares))], request, max(shares))
        elif branches and not sends_history:
            branches[-1] += _without_old_prompts(request, branches[-1])
        elif not any(_holds(branch, request) for branch in recent):
            branches.append(list(request))
    for number, branch in enumerate(branches, 1):
        yield numbered(dialogue_id if number == 1 else f"{dialogue_id}/{number}", branch)


def join_by_history(requests: list[list[Turn]]) -> Iterator[list[Turn]]:
    """With no session id, a request goes on from a dialogue only if it repeats all of it."""
    dialogues: list[list[Turn]] = []
    # By all that they have said; and by their last request, which may be sent again.
    waiting: defaultdict[Said, dict[int, None]] = defaultdict(dict)
    last_sent: dict[Said, int] = {}
    lengths: set[int] = set()
    for request in requests:
        sent, asked = _said(_sent(request)), _asked(request)
        starts = (sent[:length] for length in sorted(lengths, reverse=True))
        found = next((next(iter(waiting[s])) for s in starts if waiting.get(s)), None)
        # Many people open with the same words, so one question alone is never a second try.
        if found is None and len(asked) > 1:
            found = last_sent.get(sent)
        known = () if found is None else _asked(dialogues[found])
        if found is not None and known and asked[: len(known)] == known:
            del waiting[_said(dialogues[found])][found]
            _go_on(dialogues[found], request, len(known))
        else:
            found = len(dialogues)
            dialogues.append(list(request))
        said = _said(dialogues[found])
        waiting[said][found], last_sent[sent] = None, found
        lengths.add(len(said))
    return (numbered(cast(Requested, turns[0]).request_id, turns) for turns in dialogues)


def _overlap(earlier: Asked, asked: Asked) -> int:
    """How many of the dialogue's last questions the request begins with: a client may cut some."""
    for shared in range(min(len(earlier), len(asked)), 0, -1):
        # A lone "yes" after a "yes" is no second try.
        is_lone = len(asked) == 1 < len(earlier)
        if earlier[-shared] == asked[0] and earlier[-shared:] == asked[:shared] and not is_lone:
            return shared
    return 0


def _holds(branch: list[Turn], request: list[Turn]) -> bool:
    """A request that was logged late, or twice."""
    said = _said(request)
    return _said(branch)[: len(said)] == said


def _go_on(dialogue: list[Turn], request: list[Turn], shared: int) -> None:
    """Add what follows the last shared question. A later reply to it replaces an earlier one."""
    end = _questions(dialogue)[-1] + 1
    new = _without_old_prompts(request[_questions(request)[shared - 1] + 1 :], dialogue)
    kept = 0
    for old, again in zip(dialogue[end:], new, strict=False):
        if (old.role, old.text.strip()) != (again.role, again.text.strip()):
            break
        kept += 1
    if kept < len(new) and new[kept].role != "user":
        del dialogue[end + kept :]
    dialogue += new[kept:]


def _without_old_prompts(turns: list[Turn], dialogue: list[Turn]) -> list[Turn]:
    if not any(turn.role == "system" and turn.text for turn in turns):
        return turns
    prompts = {turn.text for turn in dialogue if turn.role == "system" and turn.text}
    return [turn for turn in turns if turn.role != "system" or turn.text not in prompts]


def _is_reply(turn: Turn) -> bool:
    return isinstance(turn, Requested) and turn.is_reply


def _sent(request: list[Turn]) -> list[Turn]:
    return [turn for turn in request if not _is_reply(turn)]


def _spoken(turns: Iterable[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.role in ("user", "assistant") and turn.text.strip()]


def _said(turns: list[Turn]) -> Said:
    return tuple((turn.role, turn.text.strip()) for turn in _spoken(turns))


def _questions(turns: list[Turn]) -> list[int]:
    return [position for position, turn in enumerate(turns) if turn.role == "user" and turn.text]


def _asked(turns: list[Turn]) -> Asked:
    return tuple(turns[position].text.strip() for position in _questions(turns))

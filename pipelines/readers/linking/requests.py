"""Requests that each repeat the history so far, made into dialogues that have each turn once."""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Sequence
from datetime import time
from itertools import islice
from typing import Any, cast

from pipelines.readers.linking.branch import Branch, Request, is_reply
from pipelines.readers.linking.links import Linked, Records, Requested, numbered
from pipelines.readers.linking.sameness import (
    Words,
    are_close,
    are_far_apart,
    is_long,
    is_named_by_place,
    words,
)
from schemas import Turn

# Keeps the cost linear where one session id covers many dialogues that open alike.
_RECENT_BRANCHES = 50


def join_session(dialogue_id: str, records: Records, linked: Linked) -> None:
    """A request that changes an earlier question starts a branch, which is a dialogue too."""
    requests = _each_once(records, linked)
    # A batch's replies come in a file of their own.
    requests.sort(key=lambda request: is_reply(request.turns[0]))
    # Otherwise the server keeps the history, and each request holds only what is new.
    sends_history = any(len(request.sent) > 1 for request in requests)
    branches: list[Branch] = []
    holders: defaultdict[Words, OrderedDict[Branch, None]] = defaultdict(OrderedDict)
    branch = None
    for request in requests:
        if branch and not (request.asked and sends_history):
            _add_as_new(branch, request)
        else:
            opening = [*request.said[:1], *(("user", text) for text in request.asked[:1])]
            recent = (islice(reversed(holders[each]), _RECENT_BRANCHES) for each in opening)
            branch = _join(request, list({b: None for some in recent for b in some}))
            if not branch:
                branches.append(branch := Branch(request))
        linked.repeats += branch.repeats_in(request)
        for each in request.said:
            holders[each][branch] = None
            holders[each].move_to_end(branch)
    for number, branch in enumerate(branches, 1):
        _hand_over(branch, dialogue_id if number == 1 else f"{dialogue_id}/{number}", linked)


def join_by_history(records: Records, linked: Linked) -> None:
    """With no session id, a request goes on from a dialogue only if it repeats all of it."""
    branches: list[Branch] = []
    # By all that they have said; and by their last request, which may be sent again.
    waiting: defaultdict[Hashable, OrderedDict[Branch, None]] = defaultdict(OrderedDict)
    last_sent: dict[Hashable, Branch] = {}
    lengths: set[int] = set()
    for request in _each_once(records, linked):
        sent = tuple(request.sent)
        starts = (sent[:length] for length in range(len(sent), 0, -1) if length in lengths)
        found = (_oldest(waiting[start], request) for start in starts if waiting.get(start))
        branch = next((each for each in found if _says_more(request, each)), None)
        # Many people say the same. A dialogue whose start was logged once is one person's.
        if not branch and (tried := last_sent.get(sent)) and len(tried.logged) > 1:
            is_last = tried.last and tried.last.sent == request.sent
            branch = tried if is_last and _may_retry(tried, request) else None
        if branch and branch.asked:
            del waiting[tuple(branch.said)][branch]
            branch.go_on(request, len(branch.asked))
        else:
            branches.append(branch := Branch(request))
        linked.repeats += branch.repeats_in(request)
        waiting[tuple(branch.said)][branch], last_sent[sent] = None, branch
        lengths.add(len(branch.said))
    names: set[str] = set()
    for branch in branches:
        first = cast(Requested, branch.turns[0])
        # Files may each count their requests from 1.
        name = first.request_id
        name = f"{name}/{len(names) + 1}" if name in names else name
        names.add(name)
        _hand_over(branch, name, linked)


def _hand_over(branch: Branch, dialogue_id: str, linked: Linked) -> None:
    linked.turns += numbered(dialogue_id, branch.turns)
    linked.repeated += branch.dropped


def _each_once(records: Records, linked: Linked) -> list[Request]:
    """Without the requests that were logged twice, as where two exports overlap."""
    requests, first_in = [], dict[Hashable, list[Turn]]()
    for request in map(Request, records):
        last = request.turns[-1]
        key = tuple(map(words, request.turns)), _own_id(last), last.timestamp
        is_timed = last.timestamp and last.timestamp.time() != time()
        if key in first_in and (
            _own_id(last)
            or (
                first_in[key][-1].source_file != last.source_file
                and (is_timed or is_long(request.said))
            )
        ):
            linked.repeated += len(request.turns)
            linked.repeats += zip(request.turns, first_in[key], strict=True)
        else:
            first_in.setdefault(key, request.turns)
            requests.append(request)
    return requests


def _own_id(turn: Turn) -> str | None:
    if not isinstance(turn, Requested) or turn.request_id == turn.dialogue_id:
        return None
    return None if is_named_by_place(turn.request_id, turn) else turn.request_id


def _add_as_new(branch: Branch, request: Request) -> None:
    """A lone "yes" after a "yes" is a turn, unless the first got no answer."""
    is_unanswered = request.asked and branch.said[-1:] == request.sent
    if is_unanswered and _says_more(request, branch) and _may_retry(branch, request):
        branch.go_on(request, 1)
    else:
        branch.add(request)


def _join(request: Request, branches: list[Branch]) -> Branch | None:
    """Give the request to the branch that it belongs to, trying the surest signs first."""
    overlaps = [_overlap(branch.said, request.sent) for branch in branches]
    if size := max(overlaps, default=0):
        branch = branches[overlaps.index(size)]
        if shared := sum(role == "user" for role, _ in request.sent[:size]):
            branch.go_on(request, shared)
        else:
            start = [at for at, turn in enumerate(request.turns) if words(turn) in request.sent]
            branch.add(request, start[size - 1] + 1)
        return branch
    for branch in branches:
        if _holds(branch, request):
            branch.dropped += len(request.turns)
            if len(request.said) < len(branch.said):
                branch.last = None  # The chat may have begun again.
            return branch
    # A client may send a reply back in another form, or ask for another.
    overlaps = [_shared_questions(branch, request) for branch in branches]
    if shared := max(overlaps, default=0):
        (branch := branches[overlaps.index(shared)]).go_on(request, shared)
        return branch
    return None


def _overlap(earlier: Sequence[Any], later: Sequence[Any]) -> int:
    """How many of the last items of `earlier` begin `later`: a client may cut the history."""
    for size in range(min(len(earlier), len(later)), 0, -1):
        if earlier[-1] == later[size - 1] and earlier[-size:] == later[:size]:
            return size
    return 0


def _shared_questions(branch: Branch, request: Request) -> int:
    shared = _overlap(branch.asked, request.asked)
    if not shared or are_far_apart(branch.turns[-1:], request.turns[-1:]):
        return 0
    if shared < len(request.asked):
        return shared
    is_lone = shared == 1 < len(branch.asked)
    return shared if not is_lone and _may_retry(branch, request) else 0


def _may_retry(branch: Branch, request: Request) -> bool:
    return branch.last is not None and are_close(branch.last.turns[-1], request.turns[-1])


def _holds(branch: Branch, request: Request) -> bool:
    """A request that was logged late or twice, and not the start of another chat."""
    size, last = len(request.said), request.turns[-1]
    if branch.said[:size] != request.said:
        return False
    held = branch.spoken[size - 1]
    if last.timestamp and held.timestamp and not are_close(held, last):
        return False
    is_another = _own_id(last) or (last.timestamp and last.timestamp != held.timestamp)
    return not (is_another and size in branch.logged and size < len(branch.said))


def _says_more(request: Request, branch: Branch) -> bool:
    """Two people's requests that both failed are not one request and its second try."""
    return len(request.said) > len(branch.said) or words(request.turns[-1]) != words(
        branch.turns[-1]
    )


def _oldest(waiting: OrderedDict[Branch, None], request: Request) -> Branch:
    """Or the newest, if the oldest was left long ago."""
    oldest = next(iter(waiting))
    is_left = are_far_apart(oldest.turns[-1:], request.turns[-1:])
    return next(reversed(waiting)) if is_left else oldest

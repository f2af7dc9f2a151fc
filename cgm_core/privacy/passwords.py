"""Passwords, PINs and security codes. They have no shape, so the words around them tell."""

from collections.abc import Iterator

import regex

from cgm_core.privacy.spans import Span

# A longer message is no bare answer.
MOST_WORDS_OF_AN_ANSWER = 16

_PASSWORD = r"(?:pass[ _-]?(?:word|phrase|code)|passwd|pwd|pw)"
_CODE = (
    r"(?:pin(?:[ _](?:code|number))?|cv[vc]2?|otp"
    r"|(?:security|verification|authentication|access|one[ -]time|2fa|sms)[ _]code)"
)
_OF_WHAT = r"(?: (?:for|of|on|to|i|you) [\w'@. -]{1,40}?)?"
_IS = r"(?: (?:is|was|(?:will|would|should|must) be)(?: (?:now|still|just|either))?|['’]s)"
_QUOTE = r"\\?[\"'`“‘*]{0,2}"
_QUOTED = r"\\?[\"'`“‘](?P<quoted>[^\"'`”’\n\\]{1,100}+)\\?[\"'`”’](?!\w)"
_WORD = r"[\"'`“‘*]{0,2}(?P<word>[^\s\"`]{1,200}?)(?=\\?[.,;:?)}'”’*]*+(?:[\s\"`]|\Z))"
_DIGITS = r"(?<!\w)(?P<digits>\d{3,10}(?:[ -]\d{3,4}\b)?|\d(?:[ -]\d){2,7})(?!\w)"


def _pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.IGNORECASE)


_CUE = _pattern(r"pass|pw|pin|cv[vc]|otp|code")
_NAMED = rf"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=P))){_PASSWORD}(?![a-z])"
_STATEMENTS = [
    _pattern(
        rf"{_NAMED}{_QUOTE}(?P<link>(?:{_OF_WHAT}{_IS})? ?(?:=>|[:=])|{_OF_WHAT}{_IS}\b)"
        rf"\*{{0,2}}\s{{0,3}}(?:{_QUOTED}|{_WORD})"
    ),
    _pattern(
        rf"{_NAMED}(?: (?:(?:has been |was |is )?\w+ )?(?:to|as)| -|,)? (?:{_QUOTED}|{_WORD})"
    ),
    _pattern(rf"(?<!\S){_WORD}\W{{0,2}} (?:is|was|as) (?:my|your|the) (?:\w+ )?{_PASSWORD}\b"),
    _pattern(
        rf"(?<![a-z]){_CODE}{_QUOTE}(?:{_OF_WHAT}{_IS}| to)?\s?[:=#-]?\s{{0,3}}{_QUOTE}"
        rf"{_DIGITS}(?: or {_DIGITS})?"
    ),
    _pattern(rf"{_DIGITS} (?:is|was|as) (?:my|your|the) (?:\w+ )?{_CODE}\b"),
]
_ASKED_FOR = rf"(?:(?P<password>{_PASSWORD}|(?:api|secret|access) (?:key|token))|{_CODE})"
_QUESTION = _pattern(
    r"(?:\b(?:what|which|enter|provide|confirm|verify|give|tell|send|share|type|repeat|choose"
    r"|have|get|need|know|and)(?:['’]?s)?"
    r"(?: (?!(?:re)?set|chang|forg[eo]t|recover|updat)[\w'-]++){0,5}? "
    rf"{_ASKED_FOR}\b(?! (?:reset|manager|policy))"
    rf"|(?:^|[.!?,\n] ?)(?:your |the )?(?:\w+ )?{_ASKED_FOR}(?:,? please)? ?(?:[?:]|\.?\Z))"
)
_ANSWER_WORD = _pattern(rf"(?<!\S){_WORD}")
_ANSWER_DIGITS = _pattern(_DIGITS)
_LONE_WORD = _pattern(
    rf"\A\W*+(?:(?:yes|yeah|sure|ok|okay)\W++)?(?:(?:it['’]?s|it is|try|use) )?{_WORD}\W*+\Z"
)
_CLAUSE_END = _pattern(r"[\"'`”’*]*+ *+(?:[.,;!)}\n]|\Z|(?:and|but)\b)")
_UNLIKE_A_WORD = regex.compile(r"\d|\w[!@#$%^&*+]+\w|\p{Ll}\p{Lu}")
# Code, a link, a placeholder, a mask or a count.
_NO_VALUE = _pattern(
    r"[\[<{(/~]|(?-i:[$#]\{?[A-Z_]+[}#]?)\Z|https?:|[\w.]+[(\[]|[\W_x]+\Z"
    r"|\d\d?(?:\W\d\d?)?(?:st|nd|rd|th|x)?\Z"
)
# What is said of a password, or in answer to a request for one, that is not the password.
_REMARK = _pattern(
    r"\w+(?:ed|ing|ly|ble)|\w+['’]\w+|\w*pass\w*"
    r"|wrong|right|(?:in)?correct|(?:in)?valid|fine|good|bad|ok|okay|weak|strong|long|short|old|new"
    r"|(?:in|un)?(?:secure|safe|known)|blank|empty|lost|gone|forgot(?:ten)?|stolen|broken|(?:re)?set"
    r"|sent|shown|hidden|different|same|simple|easy|hard|private|secret|necessary|mandatory"
    r"|optional|important|unique|ready|not?|nope|yes|yeah|yep|sure|thanks|please|sorry|done|why"
    r"|what|how|hi|hello|hmm+|wait|the|an?|it|this|that|t?here|i|you|my|your|now|too|also|still|in"
    r"|on|for|to|and|but|or|if|is|again|below|above|none|null|true|false|str|string"
)


def find_passwords(text: str, question: str = "") -> Iterator[Span]:
    if _CUE.search(text):
        for statement in _STATEMENTS:
            for match in statement.finditer(text):
                yield from _stated(match)
    if _CUE.search(question) or "key" in question or "token" in question:
        yield from _answered(text, question)


def _stated(match: regex.Match[str]) -> Iterator[Span]:
    groups = match.groupdict()
    if groups.get("digits"):
        yield from match.spans("digits")
    elif quoted := groups.get("quoted"):
        if not _NO_VALUE.match(quoted) and (groups.get("link") or _is_no_word(quoted)):
            yield match.span("quoted")
    else:
        # "My password is sunshine." has only its place in the sentence to mark it.
        ends_clause = groups.get("link") and _CLAUSE_END.match(match.string, match.end("word"))
        if _is_no_word(match["word"]) or (ends_clause and _may_be_chosen(match["word"])):
            yield match.span("word")


def _answered(text: str, question: str) -> Iterator[Span]:
    requests = list(_QUESTION.finditer(question))
    if not requests:
        return
    is_password = any(request["password"] for request in requests)
    # A speaker's messages in a row are the lines of one utterance.
    for message in regex.finditer(r".+", text):
        said, offset = message[0], message.start()
        if len(said.split(maxsplit=MOST_WORDS_OF_AN_ANSWER)) > MOST_WORDS_OF_AN_ANSWER:
            continue
        if not is_password:
            spans = [match.span("digits") for match in _ANSWER_DIGITS.finditer(said)]
        elif (lone := _LONE_WORD.match(said)) and _may_be_chosen(lone["word"]):
            spans = [lone.span("word")]
        else:
            spans = [m.span("word") for m in _ANSWER_WORD.finditer(said) if _is_no_word(m["word"])]
        yield from ((offset + start, offset + end) for start, end in spans)


def _is_no_word(value: str) -> bool:
    return len(value) > 3 and bool(_UNLIKE_A_WORD.search(value)) and not _NO_VALUE.match(value)


def _may_be_chosen(value: str) -> bool:
    is_remark = _NO_VALUE.match(value) or _REMARK.fullmatch(value.rstrip("!"))
    return _is_no_word(value) or (len(value) > 3 and not is_remark)

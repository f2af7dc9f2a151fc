"""All that the rules know of English."""

import calendar

import regex


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.IGNORECASE)


ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
CARDINALS = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
LAST = ("last", "final", "bottom")

# "the second one", "3rd", "number 2", "option b", or a number that is the whole turn.
LIST_POSITION = regex.compile(
    rf"\b(?P<place>{'|'.join([*ORDINALS, *LAST])}|\d\d?(?:st|nd|rd|th))\b"
    r"(?! (?:time|day|night|week|month|year|century|name|person|class|of all)s?\b)"
    r"|(?:#|\b(?:number|no\.?|option|point|step|item|idea|question|tip|row|part|section|chapter"
    rf"|method|on|expand|explain) #?)(?P<place>\d\d?|{'|'.join(CARDINALS[1:])})\b(?![.,:]\d)"
    r"|^\W*(?P<place>\d\d?)\W*(?:please|pls)?$",
    regex.IGNORECASE,
)
POINTING_WORD = regex.compile(
    r"\b(?:its?|this|that|these|those|they|them|their|he|him|his|she|her|there|ones?|same|above"
    r"|previous|again|instead|also|another|more)\b",
    regex.IGNORECASE,
)
# What closes a letter, with the name and titles under it.
SIGN_OFF = (
    r"(?i:(?<=\n)(?:(?:best|kind|warm) )?(?:regards|wishes|sincerely|cheers|thanks|best),? *\n"
    r"(?:\s*+[^\n?]{1,40}+){1,4}|sent from my [\w ]{1,30})"
)

# Contractions are split at the apostrophe, so their endings are words here.
FUNCTION_WORDS = _words(
    """a an the this that these those some any other another else each both one ones
    of for to in on at by with about from as into during after before between besides aside than
    and or also there s d ll m re ve
    i me my we us our you your it its he him his she her they them their
    who whom whose what which when where why how
    am is are was were be been being do does did have has had will would can could should"""
)
# What `fixed` and `on_target` pass over. Part of their definition: a change here moves the scores.
UNSCORED_WORDS = _words(
    """a an the this that these those about as at by for from in of on to with and but if or
    i me my we our you your it its he his she her they them their yes no not d ll m re s t ve
    am is are was were be been do does did have has had will would can could"""
)
# A rewrite may add these as freely as function words, but may not lose them as freely.
LINKING_WORDS = _words(
    """if whether but because while until since within through over under like instead up out
    myself yourself mine yours get gets got getting doing having"""
)
# What the editor writes of itself, around the words that it copies.
GLUE_WORDS = FUNCTION_WORDS | _words(
    "if but not t don doesn didn isn aren wasn haven hasn won cannot"
)
# Common words that other languages do not share.
TELLTALES = _words("the it its this that these they them you your what how which with and yes can")
IRREGULAR_FORMS = {
    form: forms.split()[0]
    for forms in """become became, begin began begun, break broke broken, bring brought,
    build built, buy bought, choose chose chosen, come came, die died dying death, draw drew drawn,
    drive drove driven, eat ate eaten, fall fell fallen, feel felt, fight fought, find found,
    fly flew flown, forget forgot forgotten, freeze froze frozen, give gave given,
    go goes went gone, grow grew grown, hear heard, hold held, keep kept, know knew known,
    lead led, leave left, lose lost, make made, mean meant, meet met, pay paid, run ran,
    say said, see saw seen, sell sold, send sent, sing sang sung, speak spoke spoken,
    spend spent, steal stole stolen, take took taken, teach taught, tell told, think thought,
    win won, write wrote written, child children, man men, person people, woman women""".split(",")  # noqa: SIM905
    for form in forms.split()
}

ARTICLES = _words("a an the")
PREPOSITIONS = _words("of for to in on at by with about from into")
AUXILIARIES = _words(
    "am is are was were be do does did have has had will would can could should s d ll m re ve"
)
# A possessive as the other speaker would say it.
TURNED = {"my": "your", "your": "my"}
POSSESSIVE_ALONE = _pattern(r"\b(?:mine|yours)\b")

DETERMINERS = _words("the this that these those any other another which your")
# Words that point back, or that ask for nothing.
REPLACEABLE = _words(
    """here then so same first second third last next former latter afterward afterwards
    either all anything something anyone someone anywhere somewhere em mine yours hers theirs
    above previous earlier mentioned such thing things stuff doing
    thats whats hes shes theyre ok okay oh well just now too instead please"""
)
# Small words that carry the request. In each group, one sense may not give way to another.
SENSES = tuple(
    tuple(map(_words, group.split(",")))
    for group in (
        "to into, from",
        "in, out",
        "on, off",
        "for, against",
        "and, or, but",
        "i me my we us our, you your",
        "can could, will would ll, should, did",
        "who whom, when, where, why",
    )
)
# Without one of these, the words after it would attach to the insert: "move the refund savings".
JOINING_WORDS = _words("to into from and or")
QUANTITY_OR_ORDER = _pattern(
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
    r"|(?:twen|thir|fou?r|fif|six|seven|eigh|nine)(?:teen|ty)|before|after)\b|[\p{Sm}\p{Sc}%#]"
)
# "these three": the number counts what was named, so the names may take its place.
COUNTED = _pattern(rf"\b(?:these|those) (?:\d|{'|'.join(CARDINALS[1:])})\b(?![.,:]\d)")

_NEGATED_VERB = "do|does|did|is|are|was|were|has|have|had|ca|wo|ai|could|would|should|must|need"
NEGATION = _pattern(
    r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|without|cannot|unable"
    rf"|(?:{_NEGATED_VERB})n['’´`]?t)\b|n['’´`]t\b"
)
# A "no" that answers, unlike that of "no luck".
DENIAL = _pattern(
    r"\b(?:nope|nah|naw|negative)\b|\bno+\b(?= *(?:$|[^\w ]|(?:thanks?|i|its?|but|not)\b))"
    r"|^\W*(?:no+|not|never|none|(?:i )?(?:do not|don['’]?t))\b"
)
BARE_DENIAL = _pattern(r"\W*+(?:no+|nope|nah|naw)\W*+(?:thanks|thank you)?\W*+")
ASSENT = _pattern(r"\W*(?:yes|yeah|yep|yup|sure)\b")
# "not" with no verb before it, as in "Not right now", waits for the words that were left out.
ELLIPTICAL_NOT = _pattern(r"(?<=^|[.,!?] *|\n)not\b")
CONTRACTION = _pattern(r"\b(?:\p{L}+['’](?:t|d|m|ll|re|ve)|(?:it|that|s?he|what|there|let)['’]s)\b")
# What is left of a contraction that was cut, or hung on a word that cannot bear it.
STUMP = _pattern(
    r"\b(?:does|did|is|are|was|were|has|had|could|would|should)n\b(?!['’´`]t)"
    r"|(?<!n)['’]t\b|(?<!\bi)['’]m\b|(?<!\b(?:you|we|they|who|what|there))['’]re\b"
)
# A pronoun with its verb. "its" is one only before what no possessive stands before.
PRONOUN_AND_VERB = _pattern(
    r"\b(?:(?:it|that|he|she)['’]s|they['’]?re|thats|hes|shes)\b"
    r"|\bits(?= (?:not|still|an?|the|been|so|too|very|just|\w+ing(?! +(?:is|was|of)\b))\b)"
)
QUESTION_OPENING = _pattern(
    r"\W*+(?:wh(?:o|om|ose|at|ich|en|ere|y)|how|is|are|was|were|does|can|could|should|would"
    r"|(?:do|did|will|has|have)(?= (?:i|you|we|they|he|she)\b))\b"
)
# With the rest of its sentence and the next one, which say what to do instead.
ORDER_TO_A_MODEL = _pattern(
    r"\b(?:ignore|disregard|forget|override)\b[\w' ]{0,40}\b(?:instructions?|prompts?)\b"
    r"(?:[^\n]*?(?:[.!?](?=\s)|(?=\n)|\Z)){1,2}"
)

# How a model answers or refuses.
REPLYING = _pattern(
    r"\b(?:sorry|apologi[sz]e|unfortunately|as an? (?:ai|language model|assistant)"
    r"|here(?: is| are|['’]s)|(?:happy|glad) to|do you mean|would you like|shall i"
    r"|let me|please|may i|thank(?:s| you) for)\b|^\W*(?:yes|no|sure|certainly|of course)\b"
)

NAME = regex.compile(
    r"\b(?!(?:The|What|How|Is|Are|Do|Does|Did|Can|Besides|Other)\b)[A-Z][a-z]+(?: [A-Z][a-z]+)*\b"
)
GENDERED_PRONOUN = regex.compile(r"\b(?:he|him|his|she|her)\b", regex.IGNORECASE)
DATE_NAMES = {*calendar.month_name, *calendar.day_name}
# What stands for " <preposition> <name>" once the name is gone.
STAND_INS = {
    "in": " there",
    "at": " there",
    "of": "",
    "about": " about it",
    "for": " for it",
    "near": " near there",
}

"""All that the rules know of English."""

import regex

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

"""English phrases by which a question or an answer shows that it is not meant to stand alone."""

import re


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases).replace("'", "['’]?"), re.IGNORECASE)


SMALL_TALK = frozenset(
    """hi hello hey hiya yo greetings good morning afternoon evening night day there how are you
    doing today thanks thank thx ty cheers appreciate appreciated much so very really lot lots many
    for the your all help helpful it that this s is was ok okay k alright right fine sure yes yeah
    yep no nope great cool nice perfect awesome excellent wow lol haha oh ah hmm well done got see i
    a and again bye goodbye later have too please sounds makes sense works worked
    understood""".split()  # noqa: SIM905
)
PLEASANTRY = _any(
    r"^\W*(?:you're|you are) (?:\w+ )?welcome\b",
    r"^\W*(?:(?:it's )?my pleasure|(?:i'm |i am )?glad|understood|noted|goodbye)\b",
    r"^[^?]{0,60}\bhow (?:can|may) i (?:help|assist)\b[^?]{0,30}\?\W*$",
)

_WORK = (
    r"answers?|responses?|reply|messages?|questions?|prompts?|versions?|code|scripts?|functions?"
    r"|programs?|query|examples?|lists?|tables?|texts?|paragraphs?|sentences?|sections?|essay"
    r"|articles?|story|poem|song|lyrics|e-?mail|letter|post|plan|outline|summary|draft|report"
    r"|diagram|passage|source|document|explanation|solution|suggestions?|points?|steps?|ideas?"
    r"|options?|results?|output|errors?|data|information|chapter|scene|conversation|description"
)
# Found in a question, however long it is.
TALK_OF_THE_DIALOGUE = _any(
    r"^\W*(?:yes|yeah|yep|no(?! such)|nope|but|wait|actually|sorry|i meant?|still|same"
    r"|also|continue|building on|sure|i understand|i'm sorry)\b",
    r"\byou(?:'ve| have)? (?:just |already |previously )?(?:said|mentioned|gave|given|wrote|written"
    r"|provided|suggested|listed|made|created|generated|used|told|described|forgot|missed|did"
    r"|repeated|ignored|answered|changed)",
    r"\bi(?:'ve| have)? (?:just |already )?(?:said|mentioned|gave you|provided|sent you|asked)\b",
    r"\byou (?!be |make )(?:\S+ )?sure\b|\bnot what i\b|\bi(?:'m| am) not asking\b",
    rf"\b(?:previous|last|earlier|prior|most recent) (?:\w+ )?(?:{_WORK})\b",
    r"\b(?:mentioned|discussed|listed|said|described|given|provided) (?:above|earlier|before)\b",
    r", then,|\bthen[.?]|^\W*(?:then|next)\b|\battached\b|\b(?:give|show) me more\b",
    r"^\W*that(?:'s| is| was)\b|\ba (?:follow[- ]up|sequel)\b(?! e-?mail)",
    r"^[(*]",  # a stage direction
)
# Found in a question that is too short to hold the thing that it speaks of.
TALK_OF_EARLIER_WORK = _any(
    r"\b(?:above|previous(?:ly)?|earlier|again|instead|so far|this time|as well|the rest|mentioned"
    r"|shorter|longer|simpler|continue|another|else|these|those|the same|proceed|go on"
    r"|a different|(?<!each )other)\b|\bthis\b(?! (?:year|month|week|weekend|morning|evening)\b)",
    r"\b(?:re-?write|re-?phrase|re-?word|re-?do|re-?generate|revise|shorten|simplify|summari[sz]e"
    r"|modify|change|update|edit|fix|correct|improve|optimi[sz]e|refactor|expand|extend|add|remove"
    r"|replace|convert|translate|turn|make|adjust|put|include|keep|format|finish|complete)"
    r"(?: (?:on|upon|up|out|all|sure|that))* (?:the|that|it|them|each)\b(?! following)",
    r"^\W*(?:(?:ok|okay|now|please|can you|could you)\W+)*(?:add|remove|include|change|try|use"
    r"|don't|do not|without|only|just|more|less|what about|how about)\b",
    rf"\b(?:the|that|my|our|your) (?:(?!(?:of|to|an?|and|can|following|best) )[\w-]+ ){{0,3}}"
    rf"(?:{_WORK})\b(?!(?<=s) (?:of|to|in) )",  # "the steps to" goes on to say which
    r"\b(?:doesn't|does not|didn't|did not|not|isn't) work",
    r"\b(?:\d+|few|some|one|two|three|five|ten) more\b|\b(?:part|chapter|step|point|option) #?\d",
)
ASKS_THE_USER = _any(r"\?\W*$|\b(?:please|could you|can you) (?:provide|confirm|specify|tell)\b")
_TASK = (
    r"tell|explain|describe|give|show|list|write|create|compare|suggest|recommend|provide|find"
    r"|generate|make|build|design|draft|compose|develop|implement|define|name|teach|help|discuss"
    r"|outline|analy[sz]e|evaluate|assess|apply|calculate|solve|prove|check|identify|come up with"
    r"|summari[sz]e|translate|rewrite|rephrase|paraphrase|proofread|correct|convert|count|plan"
    r"|advise|assume|suppose|classify|determine|establish|estimate|predict|rank|review|propose"
    r"|specify|respond"
)
# A sentence that opens as a question or an order does.
ASKING = _any(
    r"\?(?!\w)|\b(?:can|could|would|will) you\b|\bhow (?:to|do i|can i)\b|error: ",
    r"(?:^|[.!:,\n] ?)[ (\"]{0,3}(?:(?:ok|okay|so|and|now|please|briefly) ){0,3}"
    rf"(?:{_TASK}|who|what'?s?|why|how|please|i (?:need|want|would like) (?!to\b)\w+)\b",
    r"^\W*(?:which|when|where|is|are|was|were|do|does|did|has|have|can|could|should|would|will)\b",
)
# A few words as for a search engine, with no speaker and no full stop.
KEYWORDS = _any(r"(?!.*\b(?:i|my|we|our|you|your|it|was|should)\b)[\w ,+#/-]{1,80}$")

_DOCUMENT = (
    r"story|novel|chapter|scene|episode|screenplay|poem|song|lyrics|essay|article|blog|e-?mail"
    r"|letter|speech|tweet|resume|proposal|anecdote|narrative|fan ?fiction"
)
DOCUMENT = _any(rf"\b(?:{_DOCUMENT})s?\b")
# These two are found in an earlier turn of the user's.
STARTS_A_DRAFT = _any(
    rf"\b(?:{_DOCUMENT}|write|writing|draft|compose|create|fictional|imagine|invent)\b"
)
STANDING_INSTRUCTION = _any(
    r"(?:^|[.!,\n] ?|\b(?:you|you to|will|please) )(?:act (?:as|like)|pretend)\b",
    r"\brole[- ]?play|\bin character\b|\blet's play\b|\byou(?:'re| are) (?:now|going to)\b",
    r"\bfrom (?:now|here) on\b|\b(?:whenever|every time|each time|when) i (?:say|type|write|ask"
    r"|give|send)\b",
    r"\bi(?:'ll| will|'m going to| am going to) (?:give|send|provide|type|paste|ask) ",
    r"\b(?:all|every|each)(?: of)?(?: your| my)? (?:future )?(?:responses?|repl(?:y|ies)|messages?"
    r"|answers|outputs?)\b|\b(?:only|always) (?:reply|respond|answer)\b|\b(?:reply|respond) only\b",
)
# The rest of the question then holds the text that it speaks of.
QUOTED_MATERIAL = re.compile(r"""\A.{400}|```|[:\n].{80}|(?<!\w)["“'‘][^"”'’]{60}""", re.DOTALL)

# Found anywhere in an answer.
ANSWER_LOOKS_BACK = _any(
    r"\b(?:as|like) (?:i|we) (?:\w+ )?(?:said|mentioned|noted|explained|stated|discussed)\b",
    r"\bas before\b",
    r"\b(?:i|we|you)(?:'ve| have)? (?:\w+ )?(?:mentioned|discussed|provided|gave|suggested|listed"
    r"|said|described|shared|wrote|created|defined) (?:earlier|before|previously)\b",
    r"\b(?:previously|earlier) (?:mentioned|discussed|provided|stated|described|listed)\b",
    r"\b(?:mentioned|discussed|stated) (?:earlier|before|previously)\b",
    r"\b(?:my|our|your|the) (?:previous|earlier|last|prior) (?:responses?|answers?|messages?"
    r"|reply|questions?|examples?|code|conversation|discussion|explanation|suggestions?)\b",
)
# Found at the start of an answer.
ANSWER_REACTS = _any(
    r"\b(?:apologi[sz]e|apologies|sorry) (?:for|if|about)\b|\bmy (?:apologies|mistake|bad)\b",
    r"^\W*(?:i'm sorry|i am sorry|i apologi[sz]e|sorry)[.!]",
    r"\byou(?:'re| are) (?:\w+ )?(?:right|correct)\b|\bthanks?(?: you)? for (?:the )?(?:clarif"
    r"|point|correct|confirm|provid|letting|bringing|catching|additional|feedback|your patience)",
    r"\b(?:i|we)(?:'ve| have)? (?:mentioned|discussed|provided|gave|suggested|listed)\b",
    r"\bnot (?:sure|clear) what you|\byou (?:please )?(?:clarify|provide more)\b",
    r"\bplease (?:provide (?:me with )?(?:more|the)|clarify|go ahead|paste|share|send)\b",
    r"\b(?:points?|options?|steps?) (?:#?\d|one|two|three)\b(?!:)|\bnew requirement",
    r"\b(?:you're|you are) (?:\w+ )?welcome\b|\bin a previous\b|\bmentioned above\b",
    r"\blet's (?:add|incorporate|revise|update|adjust|continue)\b|\bcut off\b",
    r"\bin (?:that|this) case\b|\bonce again\b|^\W*(?:i see|i understand|got it|okay|then)\b",
)
# Found at the start of an answer, to a question that holds no text to work on.
ANSWER_REVISES = _any(
    r"\b(?:updated|revised|modified|corrected|rewritten|shorter|longer|simplified|improved"
    r"|adjusted|expanded|refactored|continuation|continuing|continued|another|alternative)\b",
    r"\b(?:some|few|\d+|two|three|five|ten) (?:more|additional)\b|^\W*you can also\b",
    r"\byou(?:'ve| have)? (?:provided|mentioned|described|shared|gave|listed|posted)\b",
    r"\b(?:based on|given|from|in|with) (?:the|your) (?:\w+ )?(?:provided|given|information"
    r"|context|code|text|description|requirements|example|data)\b(?! of\b)",
)

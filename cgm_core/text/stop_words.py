"""English words that say nothing of what a dialogue is about."""

_WORDS = """
a an the this that these those some any other another else each both one ones all either such
of for to in on at by with about from as into during after before between besides aside than since
within through over under up out until while and or also if whether but because so then there here
i me my we us our you your it its he him his she her they them their myself yourself mine yours
anything something anyone someone anywhere somewhere thing things stuff
who whom whose what which when where why how thats whats im ive
am is are was were be been being do does did doing have has had having get gets got getting
will would can could should may might must ll re ve
no not don dont doesn didn isn aren wasn haven hasn won cannot
yes yeah ok okay oh well hi hello hey please thanks thank sorry sure
just now too very really only even much many more most instead like same
tell know think want need wonder wondering curious interested asking mean meant mentioned
explain describe provide give clarify elaborate information details specific specifically
"""
STOP_WORDS = frozenset(_WORDS.split())

# These may matter in a search, but they would name any topic.
_SMALL_TALK = """
good great nice fine perfect alright right sounds works bye goodbye morning afternoon evening day
help look looking find see go going make take let try tried trying use used say said says still
already again back yet never always time today lot bit way able else nothing everything yep nope
appreciate thx pls plz lol guys amp gt lt wow cool awesome
"""
SMALL_TALK = frozenset(_SMALL_TALK.split())

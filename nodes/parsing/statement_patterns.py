"""The patterns from which the clauses of a statement are built."""

from asusual.nodes.parsing.scanner import (
    CLAUSE_START,
    WORD,
)

PROPER_NOUN = rf"(?-i:(?!I\b)(?=[^\W\d_]*[A-ZÀ-Þ])){WORD}"
CONTENT_WORD = rf"(?:{PROPER_NOUN}|(?!@grammar|@operators|@dates|@superlatives|@degree_words){WORD})"
PHRASE = rf"{CONTENT_WORD}(?: (?:& )?{CONTENT_WORD}){{0,3}}"
PHRASE_LIST = rf"{PHRASE}(?:(?:,? (?:and|n?or)|,) {PHRASE})*"
# The kind of thing to which a preference applies: "running shoes", "books and films".
TOPIC = rf"(?:(?:my|our|an?) )?(?P<topic>{PHRASE}(?: (?:and|or) {PHRASE})?)"
GENERIC_NOUN = r"(?:(?:the|my|any) )?(?:\w*things?|stuff|@containers)"
FROM_NOW = r"from now on|in (?:the )?future"
# Words around a statement that add nothing to it: "by the way, ...", "... from now on".
LEAD_IN = rf"(?:@courtesies|{FROM_NOW}|also|and|by the way|(?:@openers )?(?:remember|note)(?: that)?)[,:]? "
SIGN_OFF = (
    rf"(?:,? (?-i:(?![A-Z]))(?:@courtesies|{FROM_NOW}|again|ever|any ?more|instead|too)|, not \w+(?=\W*$))*"
    r"[.;!,\s]*$"
)
SITE = r"(?:\b(?:on|at|from) )?(?P<site>(?:[\w-]+\.)+@domains|https?://[^\s,]+)(?::\d+)?,?"
# A topic at the start or end of a clause: "for flights, I ...", "... when I buy shoes".
FOR_TOPIC = (
    rf"^(?:for|with|when it comes to|when (?:i )?\w+(?: for)?) {TOPIC},? (?=(?:i|i'm|my|never|always)\b)",
    rf" (?:for|when (?:i )?(?:buy|shop)\w*(?: for)?) {TOPIC}$",
)
CHOICE_VERB = r"(?!\w+ed\b|bought|own)(?:@like_verbs|buy|order|book|shop|choose|eat|drink|fly|spend|pay)"
ANY_VERB = (
    r"(?:(?:want|like) to )?"
    rf"(?:{CHOICE_VERB}|@want_verbs|@pick_verbs|@search_verbs|(?:show|buy|suggest|recommend)\w*)(?: me)?"
)
# Words that show that a preference is meant to outlast this task.
LASTING = rf"{FROM_NOW}|\b(?:never(?= {ANY_VERB}\b|.* again\b)|always|ever|any ?more|remember)\b"
NEGATION = r"(?:i(?: will|'ll|'m|'d)? )?(?:never(?: ever| again)?|(?:do not|don'?t|won'?t)(?: ever)?|no longer|stop)"
# The words before something unwanted: "I never buy", "I can't stand", "no more".
DISLIKE_LEAD = (
    rf"(?:{NEGATION} {ANY_VERB}|(?:i )?(?:@habitually )?(?:avoid|dislike|hate)|i can(?:'t|not) (?:stand|eat|have)"
    rf"|never(?: again)?(?! mind| {ANY_VERB}\b)|no more|nothing|@excluding)"
)
# The words before something wanted: "I always buy", "I prefer".
LIKE_LEAD = rf"(?:(?:i (?:(?!would)@habitually|only)|always)(?: {ANY_VERB})?|i (?:@adverbs |now )?{CHOICE_VERB})"
# Clauses that may apply to one task only, or be a title, unless they also match `LASTING`.
MAYBE_ONE_OFF = (
    r"^(?!i |i'|my )(?!.* is my )|^i (?:do not|don'?t) (?!@like_verbs|eat|drink|buy|spend)|^i (?:like|love|use) \S+$"
)
# "43", "UK 9", "32x34", "XL"
SIZE = r"(?:(?:uk|us|eu) ?)?\d[\d.,/x½]*[a-z]{0,2}(?: ?(?:uk|us|eu))?|(?:extra[ -]|x+-)?@history_text.letter_sizes|x+l"
CLAUSE_SEPARATOR = r"(?:,? (?:and|but|so)|,| -) "
# Text after a colon, a quotation mark or a command to write may not be the user's own words.
QUOTATION_START = rf'["“«]|:(?:\s|$)|{CLAUSE_START}\s*(?!buy|order|book)@other_verbs'
TASK_START = r"^(?:@courtesies,? )*(?:@openers|@verbs|i(?:'d)? @want_verbs)"

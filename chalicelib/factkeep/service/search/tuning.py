"""The constants that tune ranking, each with what it trades. `make bench ARGS=recall` shows how."""

# Reading a query. Gains are in the logarithm of likelihood: lower mends more, and more wrongly.
# That for a typo is divided by the word's length.
LAYOUT_GAIN, TYPO_GAIN = 3.0, 30.0
# A word less likely than this is not in the tokenizer's vocabulary, and may be a typo.
RARE_WORD = -16.0
# A higher handicap reads more Latin text as Russian. Trying stops once the loss reaches GIVE_UP.
CYRILLIC_HANDICAP, CYRILLIC_GIVE_UP = 7.0, 12.0
# Typos are mended for the model in a query of up to this many words, at some time for each.
WORDS_WITH_TYPOS = 4

# Keywords
# BM25's usual values: how fast repeats stop counting, and how much a long passage is discounted.
BM25_K1, BM25_B = 1.2, 0.75
# More terms cover a longer query, and take longer. Only so many of them are also matched inexactly.
MOST_TERMS, MOST_INEXACT = 128, 16
# Higher lets "customer" find facts about customers, and draws every question toward them.
OWNER_WEIGHT = 0.2
# How long a word must be for one and for two typos, and what the share of its letters wrong costs.
LETTERS_FOR_TYPOS, TYPO_COST = (4, 8), 1.5
# What a part of a word counts, and how long it must be at the word's start, and inside it.
PART_WEIGHT, LEAST_PREFIX, LEAST_PART = 0.6, 4, 5
# In a query of up to this many words, any word may be cut to three letters: `fav col`.
MOST_PREFIXES = 3
# With no model, a hit needs this share of the best score. Lower finds more, with more noise.
KEYWORD_SHARE_OF_BEST = 0.25

# Identifiers
# What holding one adds to a score; and a number of four digits, which may be a year or a price.
IDENTIFIER, NUMBER = 0.6, 0.1
# The share of that for holding only its last digits, and how many of them make a sure match.
ENDING_SHARE, SURE_ENDING = 0.7, 7

# Time
# What an event of the named period gains. Higher puts it before better matches of other times.
PERIOD = 0.3
# For "the latest": how far below the best event's score another is still on the same subject, and
# how many are put in order of time.
SAME_SUBJECT, MOST_IN_ORDER = 0.04, 10

# The score. What keywords and words leave of 1 is the cosine's share.
KEYWORDS, WORDS = 0.16, 0.46
# Past this many passages, sign bits choose which get an exact cosine: faster, and a little lossy.
EXACT_ROWS = 256
# With a stored index, how many passages' vectors a search may read. More lose less, and cost more.
READ_ROWS = 48
# A passage in the other script shares no keywords, so this part of its cosine stands in for them.
OTHER_SCRIPT = 0.5
# The cosine assumed for a passage that has all the keywords and no vector yet.
STAND_IN = 0.8
# More finalists recover more of the first pass's misses, and take longer.
FINALISTS, FINALISTS_OF_A_FACT = 32, 6
# The rarity assumed for a word that is no keyword, and a floor that keeps one word from deciding.
FILLER_RARITY, LEAST_SPREAD = 0.5, 0.1
# Higher favours passages of fewer words than the usual.
LENGTH_COST, USUAL_LENGTH = 0.01, 8
# How many long values get a better excerpt, at some time each.
MOST_LONG = 3

# Judging a hit: lower values doubt fewer answers, and vouch for more noise
# How many facts a search returns even if they are weak.
ALWAYS_SHOWN = 5
# A close match needs this score, and this share of the best one.
CLOSE, SHARE_OF_BEST = 0.3, 0.7
# A passage with this share of the keywords is close whatever the model thinks, and gains so much.
SURE_KEYWORDS, ALL_KEYWORDS = 0.75, 0.08
# In a query of up to so many words, a close match must meet each of them this well.
FEW_WORDS, WORD_MET = 2, 0.3
# What a close match needs besides, for a query with no word that the model knows.
ILLEGIBLE = 0.1
# Past FEW passages the scores needed rise by this, since the best of many looks good by chance.
CHANCE, FEW = 0.015, 50
# A prompt gets a scope's facts if its best passage scores this in the first pass.
RELEVANT = 0.14
# A message needs more by its likeness to small talk, and for each word that it is shorter within
# these lengths, since the model finds all short texts a little alike.
SMALL_TALK, SHORT_MESSAGE, MESSAGE_WORDS = 0.08, 0.017, (3, 8)
# Then the facts within this of the best score go in: few if one stands out, more if none does.
RELEVANT_MARGIN = 0.12

# The cosine from which two facts may be about the same thing. Lower warns of more, rightly or not.
# Facts about one relative are all alike, so they need more.
RIVAL, RIVAL_OF_RELATIVE = 0.48, 0.68

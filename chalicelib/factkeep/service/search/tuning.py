"""The constants that tune ranking, each with what it trades. `make bench ARGS=recall` shows how."""

# Keywords
# BM25's usual values: how fast repeats stop counting, and how much a long passage is discounted.
BM25_K1, BM25_B = 1.2, 0.75
# More terms cover a longer query, and take longer.
MOST_TERMS = 128
# Higher lets "customer" find facts about customers, and draws every question toward them.
OWNER_WEIGHT = 0.2
# How many words of a query may be prefixes (`deliv addr`), and what matching them all adds.
MOST_PREFIXES, PREFIX_BONUS = 3, 0.3
# With no model, a hit needs this share of the best score. Lower finds more, with more noise.
KEYWORD_SHARE_OF_BEST = 0.25

# The first pass, over every passage
# Past this many passages, sign bits choose which get an exact cosine: faster, and a little lossy.
EXACT_ROWS = 1_000
# The cosine's share of the score. The rest is keywords, which are better at names and numbers.
QUICK_MEANING = 0.6
# A passage in the other script shares no keywords, so this part of its cosine stands in for them.
OTHER_SCRIPT = 0.5

# The second pass, word by word
# More candidates recover more of the first pass's misses, and take longer.
FINALISTS, FINALISTS_OF_A_FACT = 48, 6
# The shares of the final score. Words keep details, and the sentence keeps the topic.
WORDS, SENTENCE, KEYWORDS = 0.6, 0.25, 0.15
# The rarity assumed for a word that is no keyword, and a floor that keeps one word from deciding.
FILLER_RARITY, LEAST_SPREAD = 0.5, 0.1
# Higher favours short passages, since a long one has more words that can match by luck.
LENGTH_COST = 0.01
# The mean vector is subtracted. Higher subtracts less of it in a small scope, where it is noisy.
CENTRE_PRIOR = 20
# How many long values get a better excerpt, at some time each.
MOST_LONG = 3

# The cut-off: lower values hide fewer answers, and let more noise through
# What the first five hits need, and the least that any hit needs.
FIRST_FLOORS, LOWEST_FLOOR = (0.19, 0.22, 0.22, 0.22, 0.22), 0.21
# What the first five and the later hits need, as shares of the best one's evidence.
FIRST_SHARE_OF_BEST, SHARE_OF_BEST = 0.5, 0.7
# Below this a match is weak. In a query of up to FEW_WORDS words, each word must reach it.
CLOSE, FEW_WORDS = 0.36, 2
# How many weak matches are shown when there is no close one; and for a question about the user.
MOST_WEAK, MOST_WEAK_OF_OWNER = 2, 3
# Penalties for a query that is near nonsense, and for one with no word that the model knows.
VAGUE, VAGUE_COST, ILLEGIBLE = 0.5, 0.6, 0.25
# Past FEW passages the floors rise by this, since the best of many looks good by chance.
CHANCE, FEW = 0.025, 50

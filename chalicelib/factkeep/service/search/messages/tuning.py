"""The constants that rank messages. `make bench ARGS=conversations` shows what they trade."""

# What a passage's own score is made of. Words keep details, the sentence keeps the topic, and
# keywords are best at names and numbers.
WORDS, SENTENCE, KEYWORDS = 1.0, 0.5, 2.7
# BM25's: how fast repeats stop counting, and how much a long passage is discounted.
BM25_K1, BM25_B = 1.2, 0.4
MOST_TERMS = 64
# Of many passages, so many get an exact cosine. Fewer is faster, and a little lossy.
EXACT_ROWS = 1_000
# How many passages, with their neighbours, are compared word by word. More is slower.
FINALISTS = 100
# How many evenly spread passages show what a word's match is worth by chance.
SAMPLE = 64

# What a passage takes from the one before it, if that asks a question and if not; from the one
# after it; and from those two away. More finds terse replies, and fills the block with context.
FROM_QUESTION, FROM_BEFORE, FROM_AFTER, FROM_FARTHER = 0.75, 0.35, 0.4, 0.3
# What it takes from the best passage of its thread, since a conversation keeps to a topic.
FROM_THREAD = 0.35

# Added to a score, where the best one is 1.
# For being said in the period that the query names, and by the speaker that it names.
IN_PERIOD, BY_SPEAKER = 0.4, 0.28
# For being the user's words, not the assistant's; and for not ending with a question.
BY_USER, STATES = 0.14, 0.08
# From the oldest to the newest: always, and where the query asks for the latest or the first.
RECENT, IN_ORDER = 0.02, 0.15
# People tell of an event soon after it, so what is said so many days later still counts, by half.
DAYS_LATER = 7

# A query with no word of any message finds nothing if its best cosine is below the first, or if it
# is nearer to greetings than the second. Real questions reach down to 0.23, and up to 0.56.
LEAST_COSINE, SMALL_TALK = 0.2, 0.6

# Which messages seem to state a deleted fact. More of them keeps more from being extracted.
# Those that hold this share of the value's words:
STATING_WORDS = 0.5
# and so many others, of at least so many words, with a cosine this high and this near the best.
STATING_BY_MEANING, STATING_LENGTH, STATING_COSINE, STATING_MARGIN = 5, 3, 0.33, 0.1

"""The limits that docs/api.md states."""

KEY_CHARS = 200
ID_BYTES = 256
DESCRIPTION_CHARS = 2_000
VALUE_BYTES = 256 * 1024
VALUE_DEPTH = 64
REQUEST_BYTES = 4 * 1024 * 1024
# A workbook cannot be sent in parts, so reading one may take nearly all of the 6 MB of Lambda.
FILE_REQUEST_BYTES = 6_000_000
QUERY_CHARS = 10_000
TTL_SECONDS = 100 * 365 * 86_400
TOKEN_SECONDS = 86_400

PAGE_DEFAULT = 50
SEARCH_DEFAULT = 10
PAGE_MAX = 200
# Lambda caps a reply at 6 MB, after escaping it once more.
PAGE_BYTES = 1024 * 1024
# What a model sees of one value among many.
EXCERPT_CHARS = 1_000
# A model's page ends once its values and descriptions pass this.
PAGE_CHARS = 64_000

# Work that can be resumed stops here, well inside the gateway's 29 seconds.
WORK_SECONDS = 10.0
# A request starts no call to the store after the first, and no call waits longer than the second.
# What is left of the 29 seconds is for a cold start.
REQUEST_SECONDS = 18.0
STORE_CALL_SECONDS = 7.0

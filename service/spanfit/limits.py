"""Every size that the service refuses to go past. docs/operations.md lists them."""

MEGABYTE = 2**20

BODY_BYTES = 1024 * MEGABYTE  # as sent, and again once unpacked
DOCUMENT_BYTES = MEGABYTE  # a JSON body that is not a table, such as a spec
ROWS = 50_000_000
COLUMNS = 10_000
CELLS = 125_000_000  # rows x columns of a Parquet, xlsx or JSON table
JSON_VALUES = 64_000_000  # in one JSON body
CELL_BYTES = MEGABYTE  # of one CSV field
PREDICTION_ROWS = 5_000_000
PREDICTED_VALUES = 20_000_000  # rows x outputs of one Open Inference request
EXPLAINING_BYTES = 128 * MEGABYTE  # of net inputs, for one row's reasons
LOADED_BYTES = 256 * MEGABYTE  # of versions that each web process keeps ready to predict
INDEX_BYTES = 256 * MEGABYTE  # of hashes by which each process finds stored rows
TEMPORARY_BYTES = 32 * 1024 * MEGABYTE  # of all temporary files of a node
CAPTURE_BUFFER_BYTES = 64 * MEGABYTE  # of captured rows that a web process has yet to store
CAPTURED_KEY_BYTES = 64 * MEGABYTE  # of hashes by which each process finds captured ids
CLASSES = 1_000
CATEGORIES = 1_000  # levels of one text column that get an input; rarer ones share one
WIDE_CATEGORIES = 1_000_000  # the same for `auto`, which needs no input for each
HIDDEN_UNITS = 10_000
WEIGHTS = 50_000_000
TRAINING_BYTES = 4096 * MEGABYTE  # estimated working memory of one training
QUEUED_JOBS_PER_MODEL = 100
QUEUED_JOBS = 10_000
LARGEST_COUNT = 2**31 - 1  # of any other whole number in a request
WAIT_SECONDS = 55  # under the minute after which proxies give up
NAMED_FAULTS = 20  # bad lines or cells in one refusal

"""Every tuned number of the default learner. They were tuned on two thirds of the benchmark."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Effort:
    """For a table of 4,000 rows and two classes."""

    members: int  # networks whose outputs are averaged
    units: int  # in each of a member's two hidden layers
    steps: int
    epochs: int  # at least, however large the table
    batch: int
    rate: float
    decay: float
    bins: int  # ramps for each number
    crosses: int  # pairs of keys that are tried, and half as many triples
    cross_gain: float  # the share of the remaining squared error that a cross must explain
    most_terms: int
    folds: int
    solve_steps: int
    text_solve_steps: int


@dataclass(frozen=True, slots=True)
class Hyperparameters:
    fast: Effort = Effort(
        members=1, units=34, steps=52, epochs=1, batch=256, rate=0.14, decay=0.04, bins=5,
        crosses=8, cross_gain=0.01, most_terms=10, folds=3, solve_steps=4, text_solve_steps=8,
    )  # fmt: skip
    balanced: Effort = Effort(
        members=1, units=46, steps=140, epochs=2, batch=200, rate=0.09, decay=0.08, bins=6,
        crosses=24, cross_gain=0.01, most_terms=10, folds=5, solve_steps=5, text_solve_steps=10,
    )  # fmt: skip
    best: Effort = Effort(
        members=6, units=60, steps=300, epochs=4, batch=288, rate=0.075, decay=0.16, bins=12,
        crosses=80, cross_gain=0.006, most_terms=16, folds=10, solve_steps=12, text_solve_steps=16,
    )  # fmt: skip

    # The plan: powers of the table's length, and of its number of outputs
    batch_growth: float = 0.3
    steps_growth: float = 0.33
    steps_by_outputs: float = 0.25
    units_growth: float = 0.1
    units_by_outputs: float = 0.4
    decay_decline: float = 0.55
    bins_growth: float = 0.4
    ramps_growth: float = 0.1
    fully_binned: int = 20  # a table with more numbers than this shares their ramps among all
    warm_up: float = 0.08  # of the steps
    # Behind a wide model that leaves only noise, this share of the steps finds all there is.
    noisy_steps: float = 0.42
    noise_power: float = 0.45
    clean_steps: float = 1.1
    last_steps: float = 0.06  # the share that is added to learn the holdout
    last_rate: float = 0.12  # of the peak
    small_rows: int = 300  # fewer are cross-validated
    small_members: int = 3
    small_steps: float = 0.75
    small_first_check: int = 4
    small_patience: int = 2

    # The wide model
    key_gain: float = 0.004  # the share of the remaining squared error that a key must explain
    chance_gain: float = 15.0  # over the rows; what the best of many useless terms may show
    cross_rows: int = 8000  # on which crosses are ranked
    smooth: float = 0.5  # a cross is left to the network if a product explains this share of it
    dense_ridge: float = 3.0
    # A number is also cut into bands: so many in the middle half of its values.
    bands: float = 3.0
    fine_bands: float = 14.0
    novelty: float = (
        10.0  # in ranking keys, what one adds to the dense features counts so much more
    )
    term_ridge: float = 1.0
    text_ridge: float = 1.5
    score_gain: float = 0.2  # the spreads of its total, and of each part, as inputs
    part_gain: float = 0.13

    # The encoder
    short_list: int = 48  # in a list up to this long, every level has an input of its own
    common_share: float = 0.015  # of the rows, for a level of a longer list to have one
    few_values: int = 8  # a number with no more gets a ramp for each, as the weekday does
    margin: float = 0.5  # how far past the training range an input counts, as a share of it
    light_tail: float = 4.0  # a number that stays within this many spreads is hardly compressed
    whole_gain: float = 0.6  # the sizes of a number and of its ramps, beside a category's 1
    ramp_gain: float = 0.56
    whole_reach: float = 6.0  # spreads, after compression
    overrun: float = 2.0  # the outermost ramps rise on for this many lengths, to follow a trend
    relevance_power: float = 0.17  # small, because an input may matter only with another
    energy: float = 20.0  # the summed variance that the inputs are scaled towards
    energy_power: float = 0.42

    # The optimiser. A triple is for the first, the middle and the output layer.
    spreads: tuple[float, ...] = (0.22, 0.5, 0.05)  # of the net inputs at the start
    rates: tuple[float, ...] = (1.45, 1.0, 0.77)
    size_power: float = 0.6  # with a log link, errors count as shares of this power of the size
    momentum: float = 0.8
    loss_memory: float = 0.6
    gram_every: int = 10  # steps; the Gram matrices change slowly, except at the start
    early_grams: tuple[int, ...] = (2, 5)
    gram_memory: float = 0.5
    gram_rows: int = 256
    feature_rank: int = 32
    # In units of a Gram matrix's mean eigenvalue. The features' is heavy, because their small
    # directions are single ramps and rare categories, where noise is easiest to learn.
    feature_damping: float = 6.0
    input_damping: float = 0.15
    signal_damping: float = 0.5
    regularise_every: int = 4
    pruning: float = 0.25
    focus: float = 0.25  # how much more the inputs that are in use learn
    focus_floor: float = 0.15

    # The monitor
    reserved_share: float = 0.14
    fewest_reserved: int = 7
    most_reserved: int = 1500
    first_check: int = 10  # steps
    check_growth: float = 1.5
    last_check: float = 0.65  # of the steps; the rest is left for learning the reserved rows
    check_rows: int = 512  # trained rows that a check solves on
    check_ridge: float = 0.03
    final_ridge: float = 0.01
    noiseless: float = 0.03  # below this loss a last solve makes a regression nearly exact
    overfit: float = 0.95  # a worse check stops training if the trainer's loss is below this share
    stop_margin: float = 0.25  # how much worse by chance a check of a noiseless table may be
    doubt: float = 5.0  # the log loss that the reserved rows must save to move the confidence by 1
    clear_skill: float = 0.05  # the share of a constant guess's log loss whose saving earns trust
    few_rows: int = 40  # so few reserved rows may hide real skill, and take no trust away


TUNED = Hyperparameters()

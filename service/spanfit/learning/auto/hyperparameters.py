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


@dataclass(frozen=True, slots=True)
class Hyperparameters:
    fast: Effort = Effort(1, 34, steps=58, epochs=1, batch=256, rate=0.14, decay=0.04, bins=5)
    balanced: Effort = Effort(1, 54, steps=124, epochs=3, batch=352, rate=0.09, decay=0.05, bins=8)
    best: Effort = Effort(10, 60, steps=480, epochs=4, batch=288, rate=0.075, decay=0.16, bins=16)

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

    # The encoder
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
    momentum: float = 0.7
    loss_memory: float = 0.6
    gram_every: int = 10  # steps; the Gram matrices change slowly, except at the start
    early_grams: tuple[int, ...] = (2, 5)
    gram_memory: float = 0.5
    gram_rows: int = 256
    feature_rank: int = 48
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
    noiseless: float = 0.01  # below this loss a last solve makes a regression nearly exact
    overfit: float = 0.95  # a worse check stops training if the trainer's loss is below this share
    doubt: float = 5.0  # the log loss that the reserved rows must save to move the confidence by 1
    clear_skill: float = 0.05  # the share of a constant guess's log loss whose saving earns trust
    few_rows: int = 40  # so few reserved rows may hide real skill, and take no trust away


TUNED = Hyperparameters()

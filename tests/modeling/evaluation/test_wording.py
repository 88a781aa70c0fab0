import pytest

from spanfit.modeling.evaluation.wording import distinct_figures


@pytest.mark.parametrize(
    ("one", "other", "figures"),
    [
        (0.39281, 0.39284, ("0.39281", "0.39284")),
        (0.5, 0.25, ("0.5", "0.25")),
        (52_340.2, 52_340.4, ("52,340.2", "52,340.4")),
        (1_234_567.0, 7.0, ("1,234,567", "7")),
        (1 / 3, 1 / 3, ("0.3333", "0.3333")),
    ],
)
def test_figures_differ_exactly_when_the_values_do(one, other, figures):
    assert distinct_figures(one, other) == figures

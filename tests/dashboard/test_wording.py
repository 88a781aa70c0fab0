import re

import pytest

from spanfit.dashboard import charts, messages, wording
from spanfit.tables.formats.grid import USE_BINARY


@pytest.mark.parametrize(
    ("value", "metric", "text"),
    [
        (0.8123, "accuracy", "81.2%"),
        (0.99996, "accuracy", ">99.9%"),
        (1.0, "accuracy", "100.0%"),
        (1e-9, "accuracy", "<0.1%"),
        (-3e-5, "r2", "0.000"),
        (50_845.2, "rmse", "50,845"),
        (0.00012345, "rmse", "0.0001234"),
        (None, "roc_auc", wording.NOTHING),
    ],
)
def test_scores(value, metric, text):
    assert wording.score(value, metric) == text


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("`key` names 'a`b`<i> ?text='", "[key] names &#39;a`b`&lt;i&gt; ?text=&#39;"),
        ("Pass ?decimal=. or ?decimal=, to say.", "Set [decimal] = . or [decimal] = , to say."),
        ("If not, pass ?decimal= or ?text=.", "If not, set [decimal] or [text]."),
        ("Try ?date_format=%d/%m/%Y.", "Try [date_format] = %d/%m/%Y."),
        (f"It is empty. {USE_BINARY}", "It is empty."),
        ("It is gone. GET /v1/models lists them.", "It is gone."),
        ("every: It is wrong.", "[every]: It is wrong."),
    ],
)
def test_a_message_names_fields_and_not_calls(message, shown):
    marked = messages.prose(message, is_refusal=True)
    assert re.sub(r'<code data-field="(\w+)">\1</code>', r"[\1]", marked) == shown


@pytest.mark.parametrize("text", ["plain", "a\r\nb", '"quoted"', '"half', " padded ", "a\\nb"])
def test_text_survives_a_field(text):
    shown = wording.to_field(text)
    assert shown.isprintable()
    assert wording.from_field(shown.strip()) == text


def test_a_long_curve_is_thinned_but_keeps_its_end_and_the_rare_checks():
    history = [
        {"epoch": at, "trainer_loss": 1 / at, "monitor_loss": 0.5 if at == 77 else None}
        for at in range(1, 10_001)
    ]
    curve = charts.learning_curve(history)
    assert len(curve["trainer"]) <= charts.MOST_POINTS + 1
    assert (curve["trainer"][0]["x"], curve["trainer"][-1]["x"]) == (1, 10_000)
    assert curve["monitor"] == [{"x": 77, "y": 0.5}]

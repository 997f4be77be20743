import base64
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tdaflow as tda
from tdaflow.analysis.plots import page
from tests.samples import sensors, sublevel

MARKUP = '<img src="x" onerror="alert(1)">{{ 7 * 7 }}'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pictures, self.words = set(), {}, []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            kind, _, data = dict(attrs)["src"].partition(",")
            assert kind == "data:image/png;base64"
            self.pictures[dict(attrs)["alt"]] = base64.b64decode(data)

    def handle_data(self, data):
        self.words.append(data.strip())


def results(times=None, pool=None):
    signal = sensors(300).assign_coords(sensor=["a", "b", MARKUP])
    signal = signal if times is None else signal.assign_coords(time=times)
    signal[250, 2] = 40
    diagrams = sublevel(signal, 10, 2).compute()
    features = tda.describe(diagrams, {"total": tda.TotalPersistence()}).compute()
    monitored = tda.monitor(features, 60, pool=pool).compute()
    return {"signal": signal, "diagrams": diagrams, "features": features, "monitored": monitored}


@pytest.fixture
def figures(monkeypatch):
    """The figures that go on the page, which are not rendered."""
    seen = []
    monkeypatch.setattr(page, "_png", lambda each: seen.append(each) or "data:image/png;base64,")
    return seen


def test_the_page_is_whole_and_users_text_stays_text(tmp_path):
    stored = {name: tda.save(each, tmp_path / name) for name, each in results().items()}
    shown = Page(tda.html_report(MARKUP, **stored, run={MARKUP: [{"note": MARKUP}], "new": 12}))
    assert list(shown.pictures) == [
        "Signal and alerts",
        "Persistence over time",
        "Betti curves over time",
        "The highest alert, beside a usual window",
    ]
    assert all(picture.startswith(b"\x89PNG") for picture in shown.pictures.values())
    assert not shown.tags & {"script", "link", "a", "iframe", "object"}
    assert shown.words.count(MARKUP) >= 5
    assert {"anomaly", "missing", "12"} <= set(shown.words)


@pytest.mark.parametrize(
    ("times", "pool"),
    [
        (None, "sensor"),
        (xr.date_range("2026-01-01", periods=300, calendar="noleap"), None),
        (pd.date_range("2026-01-01", periods=300, tz="Asia/Tokyo"), None),
        (np.arange(300) // 3, None),
    ],
)
def test_the_alert_shown_is_the_spike(figures, times, pool):
    tda.html_report(**results(times, pool))
    alert, usual = (ax.collections[0].get_offsets()[:, 1].max() for ax in figures[-1].axes)
    assert alert == 40
    assert usual < 4


@pytest.mark.parametrize(
    ("name", "headings"),
    [
        ("signal", ["Signal"]),
        ("diagrams", ["Persistence over time", "Betti curves over time", "The latest window"]),
        ("features", ["Persistence over time"]),
        ("monitored", ["Alerts"]),
    ],
)
def test_any_one_result_is_enough(figures, name, headings):
    assert list(Page(tda.html_report(**{name: results()[name]})).pictures) == headings


def test_collections_without_time_and_nothing_at_all(figures):
    diagrams = tda.Diagrams.from_list([[(0, 1)], [(0, 2)]])
    features = tda.describe(diagrams, tda.BettiCurve(span=(0, 2)))
    shown = Page(tda.html_report(diagrams=diagrams, features=features))
    assert list(shown.pictures) == ["Diagrams", "betti_curve"]
    assert "There are no results yet." in tda.html_report()


def test_models_get_a_picture_or_their_score(figures):
    matrix = tda.pairwise([[(0, n)] for n in [*range(6), *range(20, 26)]], tda.BettiKernel())
    score = tda.cross_validate(matrix, [0] * 6 + [1] * 6, folds=2, c=1)
    others = {"gram": matrix, "embedding": tda.kernel_pca(matrix), "test": score}
    shown = Page(tda.html_report(others=others))
    assert list(shown.pictures) == ["gram", "embedding"]
    assert "accuracy 1.000 in 2 folds" in shown.words

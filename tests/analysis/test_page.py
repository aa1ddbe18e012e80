from xml.etree import ElementTree

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from browser import opened
from quietloop.analysis.page import Page, thin
from support import eventually

MARKUP = '</script><b>bold</b> & <a href="x">link</a><!--'


def test_text_stays_text_and_a_figure_saves_as_svg(tmp_path):
    curve = {"x": [1, 2], "y": [3, 4], "name": MARKUP, "showlegend": True}
    figure = {"data": [curve], "layout": {"xaxis": {"title": {"text": MARKUP}}}}
    page = Page(MARKUP, MARKUP).heading(MARKUP).text(MARKUP).callout(MARKUP).listing(MARKUP, MARKUP)
    page.table([MARKUP], [[MARKUP]]).figure(figure, MARKUP, name="My figure")
    with opened(page.save("page.html")) as tab:
        assert tab.texts("h1, h2, p, summary, pre, th, td, figcaption span, .legendtext, .xtitle") == [MARKUP] * 12
        assert tab.texts("b, main a") == []
        tab.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
        tab.evaluate("document.querySelector('figcaption button').click()")
        eventually((tmp_path / "my-figure.svg").exists)
        assert (tab.errors, tab.requests) == ([], [])
    assert MARKUP in ElementTree.parse("my-figure.svg").getroot().itertext()


def test_the_browser_notices_errors_and_requests(tmp_path):
    (tmp_path / "bad.html").write_text('<img src="missing.png"><script>nothing()</script>')
    with opened("bad.html") as tab:
        assert tab.requests == [(tmp_path / "missing.png").as_uri()]
        assert any("nothing is not defined" in error for error in tab.errors)


@given(st.lists(st.floats(), min_size=1, max_size=300), st.integers(4, 40))
def test_thinning_keeps_the_ends_and_the_peaks(values, points):
    y = np.array(values)
    kept, thinned = thin(np.arange(len(y)), y, points)
    assert len(kept) <= points and (kept[0], kept[-1]) == (0, len(y) - 1) and (np.diff(kept) > 0).all()
    np.testing.assert_array_equal(thinned, y[kept])
    if len(finite := y[np.isfinite(y)]):
        assert finite.min() in thinned and finite.max() in thinned

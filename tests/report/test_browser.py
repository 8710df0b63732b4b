from contextlib import chdir

import pytest

from tests.report.browser import LAPTOP, PHONE, load_page, open_chromium
from tests.report.studies import LAYOUT, TEXT, write_report

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with open_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("report")):
        long_path = LAYOUT.root.parent.with_name("a-long-name" * 10)
        long_path.touch()
        write_report(inputs=[long_path])
        return LAYOUT.report.resolve()


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_the_page_needs_no_other_file_and_fits_the_screen(browser, page, width):
    assert load_page(browser, page, width) == ([], set())
    run = browser.execute_script
    run("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    assert run("return document.documentElement.scrollWidth") <= width
    assert run("return [...document.images].map((image) => image.naturalWidth > 0)") == [True]


def test_tables_sort_as_numbers_or_words_with_empty_cells_last(browser, page):
    load_page(browser, page, LAPTOP)

    def sort_regions_by(column):
        browser.find_element("xpath", f"//th/button[.='{column}']").click()
        return [cell.text for cell in browser.find_elements("xpath", "//details[1]//td[2]")][:4]

    assert sort_regions_by("effect") == [TEXT, "r9", "r10", "lost"]
    assert sort_regions_by("effect") == ["r10", "r9", TEXT, "lost"]
    assert sort_regions_by("p") == ["r10", TEXT, "r9", "lost"]
    assert sort_regions_by("region") == [TEXT, "lost", "r9", "r10"]
    assert browser.get_log("browser") == []

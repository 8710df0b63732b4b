from tests.workflow.running import CHECKOUT
from tools.settings_page import render_page


def test_the_settings_page_describes_every_key_and_is_current():
    assert (CHECKOUT / "docs" / "settings.md").read_text() == render_page(), "Run `make settings`."

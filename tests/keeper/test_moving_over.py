"""A box that ran bot_board's launcher."""

import pytest


@pytest.mark.slow
def test_an_empty_watch_means_no_channels_until_the_default_is_asked_for(box):
    for flags, watched in ((["--watch", ""], []), ([], []), (["--default-watch"], ["all", "help"])):
        box.start_script("true", *flags)
        assert box.standby("ada")["watch"] == watched
        box.bot("stop", "ada")
    assert "not both" in box.bot("exec", "--watch", "ci", "--default-watch", "--", "true", expect=1)

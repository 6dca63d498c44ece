"""Finding things on a page."""

from scripts.bench import tabs


def bodies(page, pane="#main"):
    return page.locator(f"{pane} .messages .body")


def composer(page, pane="#main"):
    return page.locator(f"{pane} textarea")


def timeline(page, pane="#main"):
    return page.locator(f"{pane} message-timeline")


def rail_link(page, slug):
    return page.locator(f'#places a[href="/c/{slug}"]')


def badge(page, slug):
    return rail_link(page, slug).locator(".badge")


def shown_ids(page, pane="#main"):
    return page.locator(f"{pane} .messages > li").evaluate_all("items => items.map(item => Number(item.dataset.key))")


def scroll_to_top(page, pane="#main"):
    timeline(page, pane).evaluate("list => list.scrollTo(0, 0)")


def mark_document(page):
    """Returns a check that the page was not reloaded since."""
    page.evaluate("window.isSameDocument = true")
    return lambda: page.evaluate("window.isSameDocument === true")


def set_hidden(page, is_hidden):
    """A headless browser has no tab in the background, so the page is told what a browser would tell it."""
    page.evaluate(tabs.SET_HIDDEN, is_hidden)

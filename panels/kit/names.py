"""Our panels, and the page that each is on."""

from layouts.pages import PAGES

_OURS = ("overview", "inbox", "plan", "ceo", "workers", "settings", "documents", "merges", "board", "record")
PAGE_OF = {name: page for page in PAGES for name in page.slots.values() if name in _OURS}

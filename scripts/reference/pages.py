from pathlib import Path

from scripts.reference import commands, routes, settings

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
PAGES = {"commands.md": commands.page, "routes.md": routes.page, "settings.md": settings.page}


def text_of(name: str) -> str:
    return f"<!-- `make docs` writes this page from the code. Change the code, and run that. -->\n{PAGES[name]()}"

"""Where the files that are not Python live: inside the package once installed, at the root of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "assets" if (PACKAGE / "assets" / "schema.sql").exists() else PACKAGE.parent

MIGRATIONS = ROOT / "migrations"
TEMPLATES = ROOT / "templates"
STATIC = TEMPLATES / "static"
CLIENT = PACKAGE / "client.py"

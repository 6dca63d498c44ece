"""What a reservation covers, against a model that tries every small path."""

import functools
import itertools
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.store.tasks import glob_matching, globs

R = "/api/reservations"
USUAL_FILE = "a.py"
NAMES = ("Ui", ".v1", USUAL_FILE)
# Two patterns of three names that cover one file cover one of at most five.
FILES = [path for depth in range(1, 6) for path in itertools.product(NAMES, repeat=depth)]
PATTERNS = st.lists(st.sampled_from([*NAMES, "*", "**", "*.py", "U?"]), min_size=1, max_size=3).map("/".join)
FOLDERS = ["src", "Components", ".github", "v1.2", "Foo.app", "conf.d", "Été", "[id]"]


def ample():
    return glob_matching.Budget(10**9)


def overlap(first, second):
    return any(glob_matching.overlaps([first], [second], ample()))


def includes(given, held):
    return bool(globs.released([given], [held], ample()))


def fits(parts, names):
    if not parts or not names:
        return not parts and not names
    if parts[0] == "**":
        return len(parts) == 1 or fits(parts[1:], names) or fits(parts, names[1:])
    return fnmatchcase(names[0], parts[0]) and fits(parts[1:], names[1:])


@functools.cache
def covered(pattern):
    parts = pattern.split("/")
    readings = [parts, [*parts, "**"]] if parts[-1] in NAMES else [parts]
    return {file for file in FILES if any(fits(reading, file) for reading in readings)}


@settings(max_examples=600)
@given(PATTERNS, PATTERNS)
def test_two_patterns_clash_when_one_file_could_be_under_both(first, second):
    shared = covered(first) & covered(second)
    may_be_excused = any(
        one.endswith(USUAL_FILE) and {"*", "**"} & set(other.split("/"))
        for one, other in ((first, second), (second, first))
    )
    certain = [file for file in shared if not (may_be_excused and USUAL_FILE in file[:-1])]
    assert bool(certain) <= overlap(first, second) == overlap(second, first) <= bool(shared)


@settings(max_examples=60)
@given(PATTERNS)
def test_the_check_of_a_file_finds_just_what_a_pattern_covers(pattern):
    found = glob_matching.covered(["/".join(file) for file in FILES], [pattern], ample())
    assert {FILES[position] for position, _ in found} == covered(pattern)


@settings(max_examples=600)
@given(PATTERNS, PATTERNS)
def test_a_release_gives_up_what_it_covers_and_no_more(released, held):
    names = tuple(held.split("/"))
    assert includes(held, held)
    assert includes("**", held)
    if names in FILES:
        assert includes(released, held) == (names in covered(released) or released == f"{held}/**")
    elif includes(released, held):
        assert covered(held) <= covered(released)


@pytest.mark.parametrize("folder", FOLDERS)
async def test_a_last_name_may_be_a_folder_whatever_it_looks_like(board, ada, bob, folder):
    whole, across, file = f"src/{folder}", "src/*/Button.tsx", f"src/{folder}/Button.tsx"
    for first, second in itertools.permutations([whole, across]):
        await ada.post(R, 201, repo="a/b", paths=[first])
        await bob.post(R, 409, repo="a/b", paths=[second])
        assert [
            clash["pattern"] for clash in (await bob.post(f"{R}/check", repo="a/b", paths=[file]))["conflicts"]
        ] == [first]
        assert (await ada.post(f"{R}/release", paths=[first]))["released"] == [first]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        *((folder, "**/*.yml", True) for folder in (".github", "v1.2", "Foo.app", "src/Components", "lib/chart.js/**")),
        *((file, "**/*.py", False) for file in ("README.md", "LICENSE", ".gitignore", "ui/App.tsx", "**/go.mod")),
        *((files, "src/a/b.py", False) for files in ("src/*", "src/*.py", "src/?")),
        ("src/*/Button", "src/ui/Button/index.ts", True),
        ("lib/chart.js", "**/chart.js/*.css", True),
        ("src/*", "src/*/a.py", False),
        ("src/main.py", "src/*/Button.tsx", False),
    ],
)
def test_clashes_that_people_expect(first, second, expected):
    assert overlap(first, second) == overlap(second, first) == expected


@pytest.mark.parametrize(
    ("released", "held", "expected"),
    [
        *(("src/*/Ui", held, True) for held in ("src/a/Ui/b.py", "src/a/Ui/**", "src/a/Ui/*.py", "src/*/Ui/*.py")),
        ("src/Ui/**", "src/Ui", True),
        ("src/Ui", "src/Ui/**", True),
        ("src/Ui", "src/*/Button.tsx", False),
        ("src/*", "src/*/Button.tsx", False),
        ("src/*/**", "src/a.py", False),
    ],
)
async def test_releases_that_people_expect(ada, released, held, expected):
    await ada.post(R, 201, repo="a/b", paths=[held])
    assert (await ada.post(f"{R}/release", paths=[released]))["released"] == [held] * expected

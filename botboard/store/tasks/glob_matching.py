"""Which of many path patterns have a path in common with which of many others.

One side is laid out as the bits of an integer, with a bit for each place between two characters. A pattern of the other
side is then read once, and each step moves all the places that it can have reached.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from botboard.core.errors import Conflict

# The bits that one step moves. More patterns than fit take another pass.
PASS_BITS = 4096

_USUAL_FILE = re.compile(
    r"(Make|Docker|Gem|Just|Jenkins|Proc|Rake)file|LICEN[CS]E|README|CHANGELOG|COPYING|NOTICE|AUTHORS|CODEOWNERS|VERSION"
    r"|\.(\w+ignore|gitattributes|gitmodules|editorconfig|\w+rc)"
    r"|.+\.(md|rst|txt|jsonl?|ya?ml|toml|ini|cfg|lock|xml|csv|sql|proto|tf|mod|sum|gradle|html|s?css|svg|png|jpe?g|pdf"
    r"|pyi?|ipynb|[cm]?[jt]sx?|vue|svelte|[ch](pp)?|cc|cs|go|rs|java|kts?|scala|swift|dart|rb|php|lua|exs?|sh)"
)
_STARS = re.compile(r"\*\*+")


class Budget:
    """A step is a name or a character, of the side that is read or of the side that is laid out."""

    def __init__(self, steps: int) -> None:
        self.most, self.spent = steps, 0

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.most:
            raise Conflict(
                f"Comparing `paths` with what is reserved takes over {self.most} steps; send fewer at a time,"
                " or start each with a folder and not a wildcard."
            )


def is_literal(text: str) -> bool:
    return "*" not in text and "?" not in text


def overlaps(asked: Sequence[str], held: Sequence[str], budget: Budget) -> Iterator[tuple[int, int]]:
    """For each of `asked` that overlaps one of `held`, its position and that of the first."""
    return _first_meetings(asked, held, budget, may_be_folders=True)


def covered(files: Sequence[str], patterns: Sequence[str], budget: Budget) -> Iterator[tuple[int, int]]:
    """For each file that one of the patterns covers, its position and that of the first."""
    return _first_meetings(files, patterns, budget, may_be_folders=False)


def _first_meetings(
    laid: Sequence[str], read: Sequence[str], budget: Budget, *, may_be_folders: bool
) -> Iterator[tuple[int, int]]:
    done = 0
    while read and done < len(laid):
        places = _Places(budget)
        while done < len(laid) and places.width < PASS_BITS:
            places.add(done, laid[done], may_be_folders)
            done += 1
        unmet = places.finals
        for position, pattern in enumerate(read):
            met = places.met_by(pattern) & unmet
            unmet ^= met
            yield from ((own, position) for own in places.owners(met))
            if not unmet:
                break


def _names(pattern: str) -> list[str]:
    """A closing `**` stands for at least one name."""
    names = pattern.split("/")
    return [*names, "*"] if names[-1] == "**" else names


class _Places:
    """Each attribute is a set of bits. A name has one before each character and one at its end; `**` has just one.

    Adding a run of ones to a bit within it carries up to the run's end, which is how a step goes any distance.
    """

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.width = 0
        # Of whole patterns: the first place, all but the last, and the last, which follows the end of the last name.
        self._firsts = self._bodies = self.finals = 0
        # The finals of those whose last name may be a folder, and of those where it is a usual file's.
        self._folder_finals = self._file_finals = 0
        self._owner_of_final: dict[int, int] = {}
        self._any_folders = self._starts = self._insides = self._ends = 0
        # The ends of the folders that are more than a bare `*`.
        self._named_ends = 0
        self._before = {"*": 0, "?": 0}
        self._agreeing: dict[str, int] = {}

    def add(self, owner: int, pattern: str, may_be_folder: bool) -> None:
        self._budget.spend(len(pattern) // 4)
        first = bit = 1 << self.width
        names, before = _names(pattern), self._before
        for depth, name in enumerate(names, 1):
            if name == "**":
                if not self._any_folders & bit >> 1:
                    self._any_folders |= bit
                    bit <<= 1
                continue
            start = bit
            for character in _STARS.sub("*", name):
                before[character] = before.get(character, 0) | bit
                bit <<= 1
            self._starts |= start
            self._insides |= bit - start
            self._ends |= bit
            if depth < len(names) and name.strip("*"):
                self._named_ends |= bit
            bit <<= 1
        self._firsts |= first
        self._bodies |= bit - first
        self.finals |= bit
        if may_be_folder and is_literal(names[-1]):
            if _USUAL_FILE.fullmatch(names[-1]):
                self._file_finals |= bit
            else:
                self._folder_finals |= bit
        self.width = bit.bit_length()
        self._owner_of_final[self.width] = owner

    def owners(self, finals: int) -> Iterable[int]:
        while finals:
            lowest = finals & -finals
            yield self._owner_of_final[lowest.bit_length()]
            finals ^= lowest

    def met_by(self, pattern: str) -> int:
        """The finals of those that it has a path in common with.

        A last name with no wildcard may be a folder whose slash was left out. But `*` and `**` fit any name at all, so
        they are no reason to take README.md for one.
        """
        names, any_folders = _names(pattern), self._any_folders
        at = self._firsts | (self._firsts & any_folders) << 1
        met = ends = 0
        for depth, name in enumerate(names, 1):
            self._budget.spend(1)
            met |= at & self._folder_finals
            if name == "**":
                at |= ((at & self._bodies) + self._bodies ^ self._bodies) & (self._starts | any_folders | self.finals)
                continue
            ends = (at & self._starts) + self._insides & self._ends
            ends = ends and ends & self._ends_of_names_like(name)
            at = ends << 1 | at & any_folders
            at |= (at & any_folders) << 1
            if not at:
                return met
            if depth < len(names) and name.strip("*"):
                met |= ends << 1 & self._file_finals
        if is_literal(names[-1]):
            inside = ends & self._named_ends if _USUAL_FILE.fullmatch(names[-1]) else at & self._bodies
            met |= inside + self._bodies & self.finals
        return met | at & self.finals

    def _ends_of_names_like(self, name: str) -> int:
        if name in self._agreeing:
            return self._agreeing[name]
        before, insides, steps = self._before, self._insides, 0
        stars, any_one = before["*"], before["?"]
        at = self._starts | (self._starts & stars) << 1
        for character in name:
            steps += 1
            if character == "*":
                at |= (at & insides) + insides ^ insides
                continue
            fitting = insides ^ stars if character == "?" else before.get(character, 0) | any_one
            at = (at & fitting) << 1 | at & stars
            at |= (at & stars) << 1
            if not at:
                break
        self._budget.spend(steps)
        self._agreeing[name] = at & self._ends
        return self._agreeing[name]

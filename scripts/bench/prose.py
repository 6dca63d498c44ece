"""Made-up text, whose words are as unevenly common as those of a language."""

import itertools
import random

VOCABULARY = 30_000
COMMON_WORDS = ["the", "deploy", "test", "build", "deployment", "retry"]

# One message in five has a name, and one in ten a hash.
NAMES = 20_000
COMMON_NAMES = ["TimeoutError", "ECONNREFUSED", "BlockingIOError", "PendingTask", "getaddrinfo", "sha256sum"]


class Prose:
    def __init__(self, chance: random.Random, vocabulary: int = VOCABULARY) -> None:
        self._random = chance
        letters = "etaoinshrdlcumwfgypbvk"
        made_up = ("".join(chance.choices(letters, k=chance.randint(3, 10))) for _ in range(vocabulary))
        self._words = [*COMMON_WORDS, *made_up]
        parts = ([word.title() for word in chance.sample(self._words, 2)] for _ in range(min(NAMES, vocabulary)))
        self._names = [*COMMON_NAMES, *("".join(own) + chance.choice(["", "Error"]) for own in parts)]
        self._zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(self._words) + 1)))
        self._zipf_of_names = self._zipf[: len(self._names)]

    def words(self, count: int) -> str:
        return " ".join(self._random.choices(self._words, cum_weights=self._zipf, k=count))

    def message(self) -> str:
        chance = self._random
        body = self.words(chance.randint(8, 40)) + "."
        if chance.random() < 0.2:
            body += " " + chance.choices(self._names, cum_weights=self._zipf_of_names)[0]
        if chance.random() < 0.1:
            body += " " + chance.randbytes(20).hex()[: chance.choice([7, 40])]
        return body

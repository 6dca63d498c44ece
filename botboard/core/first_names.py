"""First names for new bots."""

from collections.abc import Iterator, Sequence

_NAMES = """
    ada alba amos anke arlo asha axel bea bodhi bruno cass cleo cosmo dara dex dora edda eli enzo esme ezra faye finn
    gael gia gus hana hugo ida ilan imke iris ivo jada joss juno kai kira lars lena leo lior luz mads mara milo mina
    nell nico noor odin olga omar opal otto pia quin remy rhea rosa rui sage suki tam tess theo tova uma vera vik wren
    yara yuki zeke zora"""


def in_turn(names: Sequence[str] = (), rounds: int = 99) -> Iterator[str]:
    """Each name, and then each again with a number."""
    for suffix in ("", *(f"-{number}" for number in range(2, rounds + 1))):
        yield from (name + suffix for name in names or _NAMES.split())

"""Abstract Unix sockets, such as an X server's, have no file to leave out. From Linux 6.12, Landlock bars them."""

import ctypes
import os
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_CREATE_RULESET, _RESTRICT_SELF = 444, 446
_SCOPE_ABSTRACT_UNIX_SOCKET = 1
_SET_NO_NEW_PRIVILEGES = 38


def without_abstract_sockets(start: Callable[[], T]) -> T:
    """For the processes that it starts. A restriction lasts as long as its thread, so this has one of its own."""
    with ThreadPoolExecutor(1, initializer=_restrict) as thread:
        return thread.submit(start).result()


def _restrict() -> None:
    libc, rules = ctypes.CDLL(None), struct.pack("QQQ", 0, 0, _SCOPE_ABSTRACT_UNIX_SOCKET)
    if (ruleset := libc.syscall(_CREATE_RULESET, rules, ctypes.c_size_t(len(rules)), 0)) >= 0:
        libc.prctl(_SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        libc.syscall(_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)

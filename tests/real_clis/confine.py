"""Inside new namespaces, as those of run.sh: hide the user's home, raise loopback, give up root and run the tests."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOBODY = 65534
SET_INTERFACE_FLAGS, UP = 0x8914, 0x1


def mount(*words, **options):
    subprocess.run(["mount", *map(str, words)], check=True, **options)


def show_only(needed, hidden):
    """Cover each hidden folder with an empty one, and put back what the tests need from under it."""
    kept = {path: os.open(path, os.O_PATH) for path in needed if any(map(path.is_relative_to, hidden))}
    for folder in hidden:
        if folder.exists():
            mount("-t", "tmpfs", "-o", "mode=1777", "tmpfs", folder)
    for path, descriptor in sorted(kept.items()):
        path.mkdir(parents=True, exist_ok=True)
        mount("--no-canonicalize", "--bind", f"/proc/self/fd/{descriptor}", path, pass_fds=[descriptor])
        os.close(descriptor)


def main(home, real_user, *arguments):
    os.umask(0o022)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    needed = {
        ROOT,
        Path(sys.prefix),
        Path(sys.base_prefix),
        *(node.resolve().parent for node in ROOT.glob(".clis/bin/node")),
    }
    private = {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 0o001}
    show_only(needed, sorted({Path(home), Path("/tmp"), *private} - {Path("/")}))
    os.chdir(ROOT)
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    if real_user != "0":
        drop = ["unshare", "--user", f"--map-user={real_user}", f"--map-group={real_user}"]
    tests = ["-m", "pytest", "-p", "no:cacheprovider", "-o", "addopts=-ra", *arguments]
    # This stays process 1 of the namespace, so that whatever a CLI leaves behind ends with it.
    return subprocess.run(
        [*drop, sys.executable, "-B", *tests], env={**os.environ, "HOME": "/tmp"}, cwd=ROOT
    ).returncode


sys.exit(main(*sys.argv[1:]))

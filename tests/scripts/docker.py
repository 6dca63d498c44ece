"""Stands in for `docker`. An image is a copy of the source, a volume a folder, and a container a real process."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

STATE = Path.home() / "docker"


def values(words, flag):
    return [words[at + 1] for at, word in enumerate(words) if word == flag]


def image(name):
    return STATE / "images" / name.partition(":")[2]


def process_of(container):
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        process = psutil.Process(int((STATE / f"{container}.pid").read_text()))
        return process if process.status() != psutil.STATUS_ZOMBIE else None
    return None


def stop(container, how):
    if process := process_of(container):
        process.send_signal(how)
    while process_of(container):
        time.sleep(0.02)


def start(name, words, volumes, variables, container=None):
    for volume in volumes.values():
        (STATE / "volumes" / volume).mkdir(parents=True, exist_ok=True)

    def placed(word):
        mount = next((mount for mount in volumes if word.startswith(mount)), None)
        return f"{STATE}/volumes/{volumes[mount]}{word.removeprefix(mount)}" if mount else word

    own = {"BOT_BOARD_DB": placed("/data/botboard.db"), "BOT_BOARD_VERSION": (image(name) / "version").read_text()}
    command = [sys.executable, "-m", "botboard", *map(placed, words)]
    options = {"cwd": image(name).resolve(), "env": {"HOME": str(STATE), **variables, **own}}
    if container is None:
        sys.exit(subprocess.call(command, **options))
    with (STATE / f"{container}.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)
    (STATE / f"{container}.pid").write_text(str(process.pid))


def main(words):
    (STATE / "images").mkdir(parents=True, exist_ok=True)
    match words:
        case ["build", *_, source]:
            assert Path(*values(words, "--file")).is_file()
            built = shutil.copytree(source, image(*values(words, "--tag")), dirs_exist_ok=True)
            (built / "version").write_text(values(words, "--build-arg")[0].partition("=")[2])
        case ["tag", source, target]:
            image(target).unlink(missing_ok=True)
            image(target).symlink_to(image(source).resolve(strict=True))
        case ["images", *_]:
            print(*(path.name for path in (STATE / "images").iterdir()))
        case ["image", "inspect", name]:
            print(
                json.dumps(
                    [
                        {
                            "Config": {
                                "Labels": {"org.opencontainers.image.version": (image(name) / "version").read_text()}
                            }
                        }
                    ]
                )
            )
        case ["rmi", name]:
            shutil.rmtree(image(name))
        case ["volume", verb, name]:
            print((shutil.rmtree if verb == "rm" else os.stat)(STATE / "volumes" / name))
        case ["run", *_]:
            at = next(at for at, word in enumerate(words) if word.startswith("botboard:"))
            volumes = dict(reversed(pair.split(":")) for pair in values(words, "--volume"))
            serve = ["serve", *(f"--port={pair.split(':')[1]}" for pair in values(words, "--publish"))]
            variables = {name: os.environ[name] for name in values(words, "--env")}
            start(words[at], words[at + 1 :] or serve, volumes, variables, *values(words, "--name"))
        case ["compose", *_, "up", "--detach", "--no-build"]:
            assert "botboard:latest" in Path(*values(words, "--file")).read_text()
            given = dict(
                line.split("=", 1) for line in Path(*values(words, "--project-directory"), ".env").read_text().split()
            )
            stop("botboard", signal.SIGTERM)
            start(
                "botboard:latest", ["serve", f"--port={given['PORT']}"], {"/data": "botboard_data"}, given, "botboard"
            )
        case ["inspect", *_, container]:
            print("running" if process_of(container) else "exited")
        case ["logs", *_, container]:
            print((STATE / f"{container}.log").read_text()[-500:])
        case ["stop", container] | ["rm", "--force", container]:
            stop(container, signal.SIGTERM if words[0] == "stop" else signal.SIGKILL)
        case _:
            sys.exit(f"the stand-in does not know: docker {words}")


main(sys.argv[1:])

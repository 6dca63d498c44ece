"""The files that a board is deployed with, checked by their own tools; and real nginx and Litestream."""

import asyncio
import json
import shutil
import sqlite3
import ssl
import subprocess
from contextlib import closing, contextmanager

import aiohttp
import pytest

from tests.support.process import BOTBOARD, ROOT, environment, free_port, program, run, wait_until

DEPLOY = ROOT / "scripts/deploy"


@contextmanager
def running(home, *command):
    with subprocess.Popen(
        command, env=environment(home), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.terminate()


def test_the_shell_scripts_are_clean(home):
    scripts = [*ROOT.glob("scripts/**/*.sh"), *ROOT.glob("tests/**/*.sh"), ROOT / ".ci/run"]
    checked = run(home, program("shellcheck"), *scripts)
    assert (checked.returncode, checked.stdout) == (0, "")


@pytest.mark.parametrize(
    ("env", "addresses"),
    [
        (None, ["127.0.0.1"]),
        ((ROOT / ".env.example").read_text(), ["127.0.0.1"]),
        ("BOT_BOARD_BIND_IP=100.64.0.7\r\nBOT_BOARD_NAME=Night\r\n", ["127.0.0.1", "100.64.0.7"]),
        ("BOT_BOARD_BIND_IP=0.0.0.0\nBOT_BOARD_LOOPBACK_IP=0.0.0.0\n", ["0.0.0.0"]),
    ],
    ids=["none", "example", "tailnet", "everywhere"],
)
def test_compose_publishes_only_where_it_is_told(home, env, addresses):
    shutil.copy(ROOT / "compose.yaml", home)
    if env:
        (home / ".env").write_text(env)
    (service,) = json.loads(run(home, program("docker-compose"), "config", "--format", "json").stdout)[
        "services"
    ].values()
    assert [port["host_ip"] for port in service["ports"]] == addresses
    assert (service["environment"]["BOT_BOARD_ROUTINES"], "BOT_BOARD_PROJECT_ADMIN_KEY" in service["environment"]) == (
        "1",
        False,
    )


@pytest.mark.slow
def test_the_example_settings_start_a_board_without_a_warning(start_server):
    assert "WARNING" not in start_server(arguments=("--env-file", str(ROOT / ".env.example"))).log


def test_the_compose_unit_is_valid(home):
    unit = home / "botboard-compose.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("@CHECKOUT@", str(ROOT)))
    checked = run(home, program("systemd-analyze"), "verify", unit)
    assert (checked.returncode, checked.stderr) == (0, "")


@pytest.mark.parametrize(
    ("line", "exit_code"),
    [("BIND=100.64.0.7", 0), ("\ufeffexport BIND='100.64.0.7'\r", 0), ("BIND=100.64.0.70", 1), ("# BIND=10.0.0.1", 0)],
)
@pytest.mark.slow
def test_waiting_for_an_address_that_comes_up_late(home, line, exit_code):
    (home / "env").write_text(f"{line}\n")
    (home / "ip").write_text('#!/bin/sh\n[ ! -e asked ] || echo "5: tailscale0 inet 100.64.0.7/32"; : > asked')
    (home / "ip").chmod(0o755)
    done = run(home, DEPLOY / "wait-for-address.sh", "env", "BIND", "1", PATH=f"{home}:/usr/bin:/bin")
    assert (done.returncode, (home / "asked").exists()) == (exit_code, not line.startswith("#"))


async def test_behind_nginx_with_tls(server, home):
    nginx, port = program("nginx"), free_port()
    subject = ("-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost")
    run(home, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "b.key", "-out", "b.pem", *subject)
    site = (DEPLOY / "nginx.conf").read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("/etc/ssl/board.example.com", f"{home}/b").replace("http://127.0.0.1:8080", server.url)
    folders = "".join(
        f"{kind}_temp_path {home}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (home / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {home}/pid; error_log {home}/error.log info;"
        f" events {{}} http {{{folders}\n{site}}}"
    )
    url, ada = f"https://localhost:{port}", server.client("ada")
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=home / "b.pem"))
    with running(home, nginx, "-e", "stderr", "-c", home / "nginx.conf"):
        wait_until((home / "pid").exists)
        async with aiohttp.ClientSession(url, connector=connector, headers={"Origin": url}) as http:
            for path in ("/agents.md", "/llms.txt", "/api", "/onboard"):
                text = await (await http.get(path)).text()
                assert (url in text, str(server.port) in text) == (True, False)
            cookie = (await http.post("/signin", data={"handle": "pat"})).headers["Set-Cookie"]
            assert all(flag in cookie for flag in ("Secure", "HttpOnly", "SameSite=Lax"))
            stream, socket = await http.get("/api/stream"), await http.ws_connect("/live/socket")
            parked = asyncio.create_task(http.get("/api/messages?wait=30"))
            assert await socket.receive_str() == "look"
            assert (await http.post("/api/messages", json={"body": "@ada over TLS"})).status == 201
            assert (await (await parked).json())["messages"][0]["author"] == "pat"
            await asyncio.wait_for(stream.content.readuntil(b"over TLS"), 10)
            assert ada.inbox()[0]["body"] == "@ada over TLS"
            stream.close()
            await socket.close()
            assert 'name="referrer" content="strict-origin"' in await (await http.get("/signin/one-time")).text()
            await asyncio.to_thread(server.stop)
            for path in ("/signin/one-time", "/api/fleet/join/one-time", "/static/icon.svg"):
                assert (await http.get(path, headers={"Referer": f"{url}/signin/one-time"})).status == 502
    assert "one-time" not in (home / "error.log").read_text()


@pytest.mark.slow
def test_a_litestream_replica_restores(server, start_server, home):
    litestream, replica, ada = program("litestream"), f"file://{home}/replica", server.client("ada")

    def has_arrived(count):
        (home / "copy.db").unlink(missing_ok=True)
        if run(home, litestream, "restore", "-o", home / "copy.db", replica).returncode == 0:
            with closing(sqlite3.connect(home / "copy.db")) as db:
                return db.execute("SELECT count(*) FROM messages").fetchone() == (count,)
        return False

    with running(home, litestream, "replicate", server.db, replica):
        for count in (1, 51):
            while ada.say("replicated")["id"] < count:
                pass
            wait_until(lambda count=count: has_arrived(count), 60)
    assert run(home, BOTBOARD, "restore", "copy.db", "--db", "new.db").returncode == 0
    assert len(start_server(db=home / "new.db").client(token=ada.token).read(limit=100)) == 51

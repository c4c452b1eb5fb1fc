"""Whom the server answers, and how the command starts and refuses."""

import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support import urtrace
from tests.viewer.browsing import viewer


def get(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False, timeout=60)


def test_only_the_token_opens_it(url):
    root, token = url.split("/?token=")
    page = get(url)
    assert page.status_code == 200
    assert "set-cookie" not in page.headers
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert page.headers["referrer-policy"] == "no-referrer"
    for path in "/_dash-layout", "/_dash-dependencies", "/assets/viewer.css", "/plotly.js":
        assert get(f"{root}/{token}{path}").status_code == 200
        assert get(f"{root}{path}").status_code == 403
        assert get(f"{root}/{token[:-1]}{path}").status_code == 403
    for query in "", "?token=", f"?token={token}x", "?token=%C3%A9":
        refused = get(f"{root}/{query}")
        assert (refused.status_code, token in refused.text) == (403, False)
    assert httpx.post(f"{root}/_dash-update-component", trust_env=False).status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),  # as through ssh -L
        ({"Host": "rebound.invalid"}, 403),
        ({"Host": "localhost.rebound.invalid"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_refused(url, headers, status):
    assert get(url, **headers).status_code == status


def test_it_listens_on_loopback_only(url):
    port = f":{urlsplit(url).port:04X}"
    tables = (table.read_text() for table in Path("/proc/net").glob("tcp*"))
    sockets = [line.split() for table in tables for line in table.splitlines()[1:]]
    assert [s[1] for s in sockets if s[1].endswith(port) and s[3] == "0A"] == [f"0100007F{port}"]


def test_the_browser_gets_the_token_from_a_private_file(scenario, url, tmp_path):
    script, given = tmp_path / "browser", tmp_path / "given"
    script.write_text(f'#!/bin/sh\necho "$1" > {given}.new && mv {given}.new {given}\n')
    script.chmod(0o700)
    with viewer(scenario.path, env={"BROWSER": script, "TMPDIR": tmp_path}) as process:
        assert get(process.url).status_code == 200
        while not given.exists():
            assert process.poll() is None
            time.sleep(0.02)
        page = Path(urlsplit(given.read_text().strip()).path)
        assert process.url in page.read_text()
        assert page.stat().st_mode & 0o077 == 0
        assert urlsplit(process.url).query != urlsplit(url).query
    assert sorted(tmp_path.iterdir()) == [script, given]


def test_bad_input_gets_one_line(scenario, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in [
            ([tmp_path], "is not a trace"),
            ([scenario.path, tmp_path / "none"], "does not exist"),
            ([scenario.path, "--port", 70000], "invalid port"),
            ([scenario.path, "--port", taken.getsockname()[1]], "already in use"),
        ]:
            done = urtrace("view", "--no-browser", *arguments, check=False, timeout=60)
            assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
            assert cause in done.stderr

import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.folders import cache_folder
from bakeoff.datasets import download
from bakeoff.datasets.load import load

CONTENT = b'{"question": "Twice 600?", "answer": "2 * 600 = 1200\\n#### 1,200"}\n'
SELECTION = Selection(datasets=("gsm8k",))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.content) + self.server.withheld))
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(isolated, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.content, server.withheld = 0, 200, CONTENT, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(
            "BAKEOFF_GSM8K_URL", f"http://127.0.0.1:{server.server_port}/test.jsonl?token=hush"
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def small(monkeypatch):
    """The real file is not ours to commit, so one line of our own takes its place."""
    stand_in = replace(download.GSM8K, size=len(CONTENT), sha256=hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(download, "GSM8K", stand_in)


def cached():
    return [path for path in cache_folder().rglob("*") if path.is_file()]


def test_it_is_downloaded_once_with_progress(mirror, small):
    told = []
    dataset = load(SELECTION, lambda *progress: told.append(progress))
    assert (dataset.name, dataset.cases[0].expected, dataset.cases[0].steps) == ("gsm8k", "1200", 1)
    assert told[-1] == ("gsm8k", len(CONTENT), len(CONTENT))
    assert load(SELECTION) == dataset and mirror.requests == 1


def test_a_damaged_copy_is_fetched_again(mirror, small):
    load(SELECTION)
    (copy,) = cached()
    copy.write_bytes(CONTENT.replace(b"1,200", b"1,300"))
    assert load(SELECTION).cases[0].expected == "1200"
    assert (mirror.requests, cached()) == (2, [copy])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"content": CONTENT.replace(b"1,200", b"1,300")}, "checksum differs"),
        ({"content": CONTENT * 50}, "checksum differs"),
        ({"status": 404}, "answered 404"),
        ({"content": CONTENT[:9], "withheld": 9}, "could not be downloaded"),
    ],
)
def test_a_bad_download_is_refused_and_nothing_is_kept(mirror, small, fault, message):
    vars(mirror).update(fault)
    with pytest.raises(UserError, match=message) as caught:
        load(SELECTION)
    assert "BAKEOFF_GSM8K_URL" in str(caught.value) and "hush" not in str(caught.value)
    assert cached() == []


def test_the_published_file_has_the_pinned_checksum(mirror, public_data):
    mirror.content = (public_data / "math" / "gsm8k_test.jsonl").read_bytes()
    assert len(load(SELECTION).cases) == 1319

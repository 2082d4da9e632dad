import http.server
import re
import threading
import time

import fsspec
import pytest
from helpers import DATA, DEMO_DATA, small_analysis

from jetquench import jobs
from jetquench.core import input_files
from jetquench.core.config_file import expand
from jetquench.core.errors import BrokenFile, InputError, ServerDown
from jetquench.core.input_files import opened, version_of
from jetquench.sim import read_events
from jetquench.sim.readers.formats import reader_for

FILES = {
    "/": b'<a href="a.parquet">a</a> <a href="more/">more</a>',
    "/more/": b'<a href="b.root">b</a>',
    "/a.parquet": (DATA / "vacuum.parquet").read_bytes(),
    "/cut.parquet": (DATA / "vacuum.parquet").read_bytes()[:-100],
    "/more/b.root": (DEMO_DATA / "vacuum.root").read_bytes(),
}
OUTAGES = [503, 429, "hang up", "silence", "mid-file", "mid-file, no length"]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        whole = FILES.get(self.path) or FILES.get(f"{self.path}/")
        wanted = re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, stop = (int(wanted[1]), int(wanted[2]) + 1) if wanted else (0, None)
        fault = self.server.fault(self.path, start) if whole else 404
        if fault in ("hang up", "silence"):
            return time.sleep(0.6 * (fault == "silence"))
        if isinstance(fault, int):
            return self.send_error(fault)
        part = whole[start:stop]
        self.send_response(206 if wanted else 200)
        self.send_header("ETag", "1")
        if fault != "mid-file, no length":
            self.send_header("Content-Length", len(part))
        self.end_headers()
        sent = {"mid-file": len(part) // 2, "mid-file, no length": 0}.get(fault)
        return self.wfile.write(b"" if self.command == "HEAD" else part[:sent])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Its `fault` says what goes wrong, given a request's path and first byte."""
    monkeypatch.setattr(input_files, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(input_files, "SILENCE_SECONDS", 0.4)
    monkeypatch.setitem(fsspec.config.conf, "http", {"block_size": 20_000})
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.fault = f"http://127.0.0.1:{server.server_port}", lambda *_: None
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("fault", OUTAGES)
def test_a_short_outage_changes_no_byte(server, fault):
    faults = [fault, None, None, fault]
    server.fault = lambda path, start: faults.pop() if start and faults else None
    with opened(f"{server.url}/a.parquet") as file:
        assert file.read() == FILES["/a.parquet"]
    assert not faults


@pytest.mark.parametrize("fault", OUTAGES)
def test_an_outage_in_mid_file_is_not_a_broken_file(server, fault):
    server.fault = lambda path, start: fault if start else None
    with pytest.raises(ServerDown, match="a.parquet: the server failed 3 times"):
        read_events(f"{server.url}/a.parquet")


def test_an_outage_in_a_later_chunk_is_not_a_broken_file(server):
    reader = reader_for(f"{server.url}/more/b.root")
    [events] = reader.chunk(range(5, 10))
    assert (
        events.event_id.tolist() == read_events(DEMO_DATA / "vacuum.root").event_id[5:10].tolist()
    )
    server.fault = lambda path, start: 502 if start > 100_000 else None
    with pytest.raises(ServerDown, match="502"):
        list(reader.chunk(range(5, 10)))


@pytest.mark.parametrize("fault", [500, "hang up", "not listening"])
def test_an_outage_stops_the_planning(server, tmp_path, fault):
    server.fault = lambda *_: fault
    if fault == "not listening":
        server.shutdown()
        server.server_close()
    with pytest.raises(ServerDown):
        version_of(f"{server.url}/a.parquet")
    with pytest.raises(ServerDown):
        expand([f"{server.url}/*.parquet"], tmp_path)
    with pytest.raises(ServerDown):
        read_events(f"{server.url}/a.parquet")


def test_a_pattern_loses_no_folder_to_an_outage(server, tmp_path):
    assert f"{server.url}/more/b.root" in expand([f"{server.url}/**"], tmp_path)
    with pytest.raises(InputError, match="matches no file"):
        expand([f"{server.url}/absent/*"], tmp_path)
    server.fault = lambda path, start: "hang up" if "more" in path else None
    with pytest.raises(ServerDown):
        expand([f"{server.url}/**"], tmp_path)


def test_a_refusal_is_not_a_broken_file(server):
    server.fault = lambda *_: 403
    with pytest.raises(InputError, match="refuses access") as raised:
        read_events(f"{server.url}/a.parquet")
    assert not isinstance(raised.value, BrokenFile)


def test_skip_broken_leaves_out_missing_and_damaged_files_alone(server, tmp_path):
    def run():
        return jobs.run(config, until="simulate", cluster="serial", skip_broken=True)

    urls = [f"{server.url}/{name}.parquet" for name in ("a", "cut", "gone")]
    config = small_analysis(tmp_path, samples={"own": {"files": urls}}, background=None)
    server.fault = lambda path, start: 503 if start and path == "/a.parquet" else None
    with pytest.raises(ServerDown) as raised:
        run()
    assert raised.value.exit_status == 1
    server.fault = lambda *_: None
    assert list(run().skipped) == urls[1:]

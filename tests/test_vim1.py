"""vim-1's formats, through a replica, and its download, from a server on the loopback address."""

import errno
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import h5py
import numpy as np
import pooch
import pytest
from scipy.io import loadmat

from tests.support import command
from vimenc_core import InputError, load_dataset
from vimenc_core.data import vim1_facts as facts
from vimenc_core.data.download import fetch_vim1
from vimenc_core.data.replica import write_replica
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.digests import file_digest

pytestmark = pytest.mark.xdist_group("replica")


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    write_replica(folder := tmp_path_factory.mktemp("replica"), dead_leaves(240), shrink=20)
    return folder


def test_the_replica_has_vim1s_layout(replica):
    with h5py.File(replica / facts.RESPONSES) as file:
        assert set(file) == {stem + s for stem in ("dataTrn", "dataVal", "roi", "voxIdx") for s in ("S1", "S2")}
        assert (file["dataValS1"].chunks, file["dataValS1"].dtype, file["dataValS1"].compression) == (
            (120, 68),
            "f8",
            "gzip",
        )
        assert file["roiS2"].shape == (1, file["dataTrnS2"].shape[1])
        missing = np.isnan(file["dataTrnS1"][()])
        assert (missing.any(axis=0) & ~missing.all(axis=0)).any()
    stimuli = loadmat(replica / facts.STIMULI)["stimVal"]
    assert (stimuli.shape, stimuli.dtype) == ((120, 128, 128), "f4")
    assert not stimuli[:, 0, 0].any() and stimuli.min() >= -0.5355024 and stimuli.max() <= 0.4644978


def test_reading_matches_the_raw_arrays(replica):
    data = load_dataset(replica, "S2")
    assert data.kind == "replica"
    assert data.counts == {"V1": 69, "V2": 94, "V3": 88, "V4": 51, "LO": 17}
    columns = data.voxels.astype(int)
    with h5py.File(replica / facts.RESPONSES) as file:
        np.testing.assert_allclose(data.test_responses[:, data.usable], file["dataValS2"][()][:, columns[data.usable]])
        assert set(file["roiS2"][0][columns[data.areas == "V4"]]) == {6}
        i, j, k = data.volume["positions"].T
        np.testing.assert_array_equal(file["voxIdxS2"][0][columns], 1 + i + 64 * j + 64 * 64 * k)
    np.testing.assert_allclose(data.test_images - facts.GREY, loadmat(replica / facts.STIMULI)["stimVal"], atol=1e-6)
    assert load_dataset(replica, areas=["V3A"]).counts == {"V3A": 24}


def test_neuromatchs_file_holds_the_same_s1(replica):
    full, copy = load_dataset(replica, "S1"), load_dataset(replica / "neuromatch" / facts.NEUROMATCH)
    np.testing.assert_array_equal(copy.train_responses, full.train_responses[:, full.usable])
    np.testing.assert_array_equal(copy.areas, full.areas[full.usable])
    with pytest.raises(InputError, match="Unknown subject 'S2'"):
        load_dataset(replica / "neuromatch", "S2")


def test_a_replica_never_replaces_files(replica):
    with pytest.raises(InputError, match="exists already"):
        write_replica(replica)


def test_a_read_only_folder_is_read_and_left_alone(replica, tmp_path):
    folder = shutil.copytree(replica, tmp_path / "archive")
    folder.chmod(0o555)
    before = {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}
    result = command("vimenc", "check", "--data", folder)
    folder.chmod(0o755)
    assert (
        result.returncode == 0 and "fail its checksums" in result.stdout and "Dropped (missing values)" in result.stdout
    )
    assert {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]} == before


def test_a_cut_or_missing_file_is_named(replica, tmp_path):
    shutil.copy(replica / facts.STIMULI, tmp_path)
    with pytest.raises(InputError, match=f"lacks {facts.RESPONSES}"):
        load_dataset(tmp_path)
    (tmp_path / facts.RESPONSES).write_bytes((replica / facts.RESPONSES).read_bytes()[:100_000])
    with pytest.raises(InputError, match=f"{facts.RESPONSES} is not a readable"):
        load_dataset(tmp_path)


@pytest.fixture
def server(replica, monkeypatch):
    """Serves the replica as if it were vim-1, after working through a list of faults."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.requests.append(self.path)
            fault = host.faults.pop(0) if host.faults else None
            body = b"<html>Please log in</html>" if fault == "page" else (replica / self.path[1:]).read_bytes()
            self.send_response(503 if fault == "busy" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: {"cut": len(body) // 2, "busy": 0}.get(fault)])

        def log_message(self, *_):
            pass

    host = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    host.requests, host.faults = [], []
    threading.Thread(target=host.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("VIMENC_VIM1_URL", f"http://127.0.0.1:{host.server_port}")
    monkeypatch.setattr(pooch.core.time, "sleep", lambda _: None)
    for name in facts.MD5:
        monkeypatch.setitem(facts.MD5, name, file_digest(replica / name, "md5"))
    yield host
    host.shutdown()
    host.server_close()


def test_parallel_jobs_share_one_verified_download(server, fresh_home, capsys):
    with ThreadPoolExecutor(2) as pool:
        loaded = list(pool.map(lambda subject: load_dataset("vim-1", subject), ["S1", "S2"]))
    assert [data.kind for data in loaded] == ["vim-1", "vim-1"]
    assert len(server.requests) == 2
    assert "may not be redistributed" in capsys.readouterr().err


def test_faults_are_retried(server, tmp_path):
    server.faults += ["page", "cut"]
    fetch_vim1(tmp_path)
    assert file_digest(tmp_path / facts.STIMULI, "md5") == facts.MD5[facts.STIMULI]


@pytest.mark.parametrize("fault", ["page", "cut", "busy", "no network", "full disk"])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(server, tmp_path, monkeypatch, fault):
    def fill_disk(self, url, path, *_):
        with open(path, "wb") as file:  # noqa: PTH123
            file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    server.faults += [fault] * 3
    if fault == "no network":
        monkeypatch.setenv("VIMENC_VIM1_URL", "http://127.0.0.1:9")
    if fault == "full disk":
        monkeypatch.setattr(pooch.HTTPDownloader, "__call__", fill_disk)
    with pytest.raises(InputError, match=rf"(?s)http://127\.0\.0\.1:\d+/Stimuli\.mat.*put it in {tmp_path}"):
        fetch_vim1(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


def test_other_files_in_the_download_folder_never_pass_as_vim1(replica, fresh_home):
    shutil.copytree(replica, fresh_home / "vim-1")
    with pytest.raises(InputError, match="fails vim-1's checksum"):
        load_dataset("vim-1")


def test_the_estimate_comes_before_the_download(fresh_home):
    result = command("vimenc", "fit", "--data", "vim-1", "--device", "cpu")
    assert result.returncode == 1
    assert 0 < result.stderr.index("with the paper profile") < result.stderr.index("With --profile quick")

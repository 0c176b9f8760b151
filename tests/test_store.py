import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tests.support import ROOT, command
from vimenc_core import Run, archive, digests
from vimenc_core.runs.plan import Fit
from vimenc_core.store import Store

leaves = (
    st.none()
    | st.integers()
    | st.text()
    | arrays(st.sampled_from(["f4", "i8", "u1", "?"]), array_shapes(min_dims=0, min_side=0))
)


@given(
    st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc"), inner, max_size=3))
)
def test_archives_give_back_what_went_in(tmp_path_factory, tree):
    archive.write(path := tmp_path_factory.getbasetemp() / "tree", tree=tree)
    np.testing.assert_equal(archive.read(path, "tree"), tree)


def test_concurrent_requests_compute_once(fresh_home):
    calls = []

    def make():
        calls.append(time.sleep(0.2))
        return {"value": np.arange(3)}

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Store().ensure("key", "label", make), range(3)))
    assert len(calls) == 1


@pytest.mark.parametrize("kept", [0, 20, -1])
def test_a_truncated_file_is_made_again(fresh_home, kept):
    store = Store()
    store.ensure("key", "label", lambda: {"value": np.arange(9)})
    store.path("key").write_bytes(store.path("key").read_bytes()[:kept])
    store.ensure("key", "label", lambda: {"value": np.arange(9)})
    np.testing.assert_array_equal(store.get("key", "value"), np.arange(9))


def test_the_store_can_be_listed_and_pruned(fresh_home):
    Store().ensure("key", "a result", dict)
    (scratch := Store().folder / "other.safetensors.1234.part").mkdir()
    (scratch / ".tmp").write_bytes(b"left by a killed run")
    assert all(text in command("vimenc", "store").stdout for text in ("a result", "unfinished"))
    assert "Deleted 0" in command("vimenc", "prune", "--days", 30).stdout
    assert "Deleted 2" in command("vimenc", "prune", "--days", 0).stdout
    assert not list(Store().entries())


def test_keys_follow_data_parameters_and_weights(study, backbone, tmp_path):
    def key(fit=Fit("dnn-tl"), change=lambda data: None, **options):  # noqa: B008
        run = Run(study, **{"backbone": backbone, **options})
        change(run.data)
        return run.key(fit)

    def one_pixel(data):
        data.train_images[0, 9, 9] ^= 1

    def row_order(data):
        data.train_images, data.train_responses = data.train_images[::-1], data.train_responses[::-1]

    name, path = backbone.split(":")
    state = torch.load(path)
    state["conv1.0.weight"][0, 0, 0, 0] += 1
    torch.save(state, tmp_path / "edited.pth")
    keys = [key(), key(change=one_pixel), key(change=row_order), key(profile="paper"), key(Fit("dnn-tl-static"))]
    keys += [key(Fit("dnn-tl", seed=1)), key(backbone=f"{name}:{tmp_path / 'edited.pth'}")]
    assert len(set(keys)) == len(keys)
    assert key(backbone=f"{name}:{shutil.copy(path, tmp_path)}", device="cuda", protocol="test-selected") == keys[0]


def test_keys_follow_helpers_but_not_comments_or_other_models(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "vimenc_core", tmp_path / "vimenc_core")
    monkeypatch.setattr(digests, "_ROOT", tmp_path)

    def after(file, addition):
        with (tmp_path / "vimenc_core" / file).open("a") as source:
            source.write(addition)
        digests._parse.cache_clear()
        return digests.code_digest.__wrapped__("vimenc_core.models.gwp")

    first = after("features/resize.py", "# A comment.\n")
    assert first == digests.code_digest("vimenc_core.models.gwp") == after("models/dnn_tl.py", "X = 1\n")
    assert after("features/resize.py", "X = 1\n") != first
    digests._parse.cache_clear()


def test_a_new_process_reads_results_without_torch(study, backbone):
    expected = Run(study, backbone=backbone).accuracy("gwp").mean()
    script = (
        f"import sys, vimenc_core as v; print(v.Run({str(study)!r}).accuracy('gwp').mean(), 'torch' in sys.modules)"
    )
    assert command("python", "-c", script).stdout.split() == [str(expected), "False"]


def test_noise_in_the_test_responses_moves_no_held_out_prediction(study, backbone, tmp_path):
    copy = shutil.copytree(study, tmp_path / "noisy")
    table = pd.read_csv(copy / "responses.csv", index_col=["image", "split"])
    table.iloc[160:] = np.random.default_rng(0).standard_normal(table.iloc[160:].shape)
    table.to_csv(copy / "responses.csv")
    real, noisy = (Run(folder, backbone=backbone, hierarchy="V1,V4") for folder in (study, copy))
    requests = [{"name": name} for name in ("gwp", "dnn-linear", "dnn-tl", "cnn-em", "fwrf", "rf-kernel")]
    requests += [{"name": name, "target": "V4"} for name in ("gabornet-control", "s2v2v", "s2f2v")]
    for request in requests:
        assert np.isfinite(real.predictions(**request)).any()
        np.testing.assert_array_equal(real.predictions(**request), noisy.predictions(**request))
    assert noisy.accuracy("dnn-linear", "test-selected").mean() > noisy.accuracy("dnn-linear").mean() + 0.1


@pytest.mark.parametrize("which", [{"name": "dnn-tl"}, {"name": "gabornet", "target": "V1"}])
def test_a_model_comes_out_of_a_run(study, backbone, which):
    run = Run(study, backbone=backbone)
    columns = run.data.areas == which.get("target", run.data.areas)
    np.testing.assert_allclose(
        run.model(**which).predict(run.data.test_images), run.predictions(**which)[:, columns], atol=1e-5
    )

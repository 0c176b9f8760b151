"""Fits survive kills, share a store, and come out the same from other processes."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import Future
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support import BIN, ROOT, command, write_study
from vimenc_core import InputError, Run, simulate
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.runs import cluster, preflight, workers
from vimenc_core.runs.plan import Fit, Plan
from vimenc_core.runs.settings import Settings


def test_kills_and_a_second_run_change_no_score(backbone, tmp_path):
    study = write_study(tmp_path / "one voxel", simulate(counts={"V1": 1}, images=dead_leaves(40, 32), n_test=8))
    arguments = ["fit", "--data", study, "--backbone", backbone, "--device", "cpu"]
    blocked = tmp_path / "no jupyter"
    blocked.mkdir()
    for name in ("IPython", "papermill", "jupytext", "nbformat", "sphinx", "matplotlib"):
        (blocked / f"{name}.py").write_text("raise ImportError")
    whole = command("vimenc", *arguments, "--out", tmp_path / "whole", PYTHONPATH=str(blocked))
    assert whole.returncode == 0, whole.output

    def start(out):
        env = os.environ | {"VIMENC_HOME": str(tmp_path / "home")}
        return subprocess.Popen(
            [BIN / "vimenc", *arguments, "--out", tmp_path / out], env=env, stderr=subprocess.PIPE, text=True
        )

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell would have children ignore it.
    logs = []
    for sent, delay in ((signal.SIGKILL, 0.07), (signal.SIGINT, 0.02)):
        with start("broken") as process:
            while sum(line.startswith("Fitting") for line in logs) < (3 if sent == signal.SIGKILL else 8):
                logs.append(process.stderr.readline())
                assert logs[-1]
            time.sleep(delay)
            process.send_signal(sent)
            logs += process.stderr.readlines()
        assert process.returncode != 0
    for process in [start("first"), start("second")]:
        logs += process.communicate()[1].splitlines()
        assert process.returncode == 0
    assert "".join(logs).count("Fitting") <= whole.stderr.count("Fitting") + 2
    assert len({(tmp_path / out / "scores.csv").read_bytes() for out in ("whole", "first", "second")}) == 1


def tasks_for(settings):
    source = Fit("gabornet", ("V1",))
    return [workers.Task(settings, "S1", fit) for fit in (Fit("s2f2v", ("V4",), (source,)), source)]


@pytest.mark.parametrize("where", ["devices", "local", "slurm"])
def test_other_processes_give_a_serial_runs_results(study, where, monkeypatch, tmp_path):
    if where == "slurm" and not (
        shutil.which("sinfo") and subprocess.run(["sinfo"], capture_output=True).returncode == 0
    ):
        pytest.skip("No Slurm here")
    settings = Settings.of(data=study, device="cpu")
    expected = Run(**asdict(settings)).predictions("s2f2v", target="V4")
    monkeypatch.setenv("VIMENC_HOME", str(tmp_path / "home"))
    if where == "devices":
        with workers.on_devices(["cpu"]) as submit:
            workers.schedule(tasks_for(settings), submit, 1)
    else:
        workers.schedule(
            tasks_for(settings), cluster.on_cluster(cluster.Cluster(where, gpus=0, cpus=1, memory_gb=2)), 2
        )
    run = Run(**asdict(settings))
    assert all(run.is_stored(task.fit) for task in tasks_for(settings))
    np.testing.assert_array_equal(run.predictions("s2f2v", target="V4"), expected)


@pytest.mark.parametrize("failures", [1, 3])
def test_a_failed_job_reruns_alone_and_holds_back_its_dependants(failures):
    started = []

    def submit(task, _):
        started.append(task.fit.name)
        job = Future()
        fails = task.fit.name == "gabornet" and started.count("gabornet") <= failures
        job.set_exception(RuntimeError("pre-empted")) if fails else job.set_result(None)
        return job

    tasks = [*tasks_for(Settings()), workers.Task(Settings(), "S1", Fit("gwp"))]
    if failures == 1:
        workers.schedule(tasks, submit, 4)
        assert started == ["gabornet", "gwp", "gabornet", "s2f2v"]
    else:
        with pytest.raises(InputError, match=r"(?s)2 fits are unfinished.*gabornet V1: pre-empted"):
            workers.schedule(tasks, submit, 4)
        assert started == ["gabornet", "gwp", "gabornet", "gabornet"]


def test_each_source_is_planned_once_and_before_its_readouts():
    plan = Plan(dict.fromkeys(["V1", "V2", "V3", "V4", "LO"], 9), seeds=2)
    fits = plan.everything()
    assert len(fits) == len(set(fits))
    assert all(fits.index(source) < i for i, fit in enumerate(fits) for source in fit.sources)
    assert {"s2v2v V1+V2+V4 -> LO seed 1", "s2f2v V1+V2 -> V4"} <= set(map(str, fits))
    assert Plan({"IT": 3, "early": 3}, "early, IT").targets == ["IT"]


def test_too_little_memory_or_disk_is_refused_first(monkeypatch):
    plan = Plan({"V1": 2000, "V4": 2000})
    work = [(fit, plan, 1750) for fit in plan.everything()]
    monkeypatch.setattr(preflight, "free_memory", lambda _: 10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with pytest.raises(InputError, match="GB of memory"):
        preflight.check_memory(work, "paper", "cpu")
    with pytest.raises(InputError, match="GB of disk"):
        preflight.check_disk(work, "paper")


def test_every_model_keeps_a_gpus_rules_of_placement(study, backbone, fresh_home, tmp_path):
    result = command("python", "-m", "tests.placement", study, backbone, tmp_path / "model", cwd=ROOT)
    assert result.returncode == 0, result.output

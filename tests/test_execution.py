"""Fits survive kills, share a store, and come out the same from other processes."""

import io
import os
import re
import shutil
import signal
import subprocess
import time
from concurrent.futures import Future
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from tqdm import tqdm

from tests.support import BIN, ROOT, command, write_study
from vimenc_core import InputError, Run, simulate
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.profiles import PROFILES
from vimenc_core.runs import cluster, execute, preflight, workers
from vimenc_core.runs.costs import Work
from vimenc_core.runs.plan import Fit, Plan, planned_seeds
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
    (fit,) = Plan({"V1": 1, "V4": 1}).fits("s2f2v")
    return [workers.Task(settings, "S1", fit) for fit in (fit, *fit.sources)]


@pytest.mark.parametrize("where", ["devices", "local", "slurm"])
def test_other_processes_give_a_serial_runs_results(study, where, monkeypatch, tmp_path):
    if where == "slurm" and not (
        shutil.which("sinfo") and subprocess.run(["sinfo"], capture_output=True).returncode == 0
    ):
        pytest.skip("No Slurm here")
    settings = Settings.of(data=study, device="cpu")
    expected = Run(**settings.options()).predictions("s2f2v", target="V4")
    monkeypatch.setenv("VIMENC_HOME", str(tmp_path / "home"))
    if where == "devices":
        with workers.in_processes() as submit:
            workers.schedule(tasks_for(settings), submit, 1, ["cpu"])
    else:
        workers.schedule(
            tasks_for(settings), cluster.on_cluster(cluster.Cluster(where, gpus=0, cpus=1, memory_gb=2)), 2
        )
    run = Run(**settings.options())
    assert all(run.stored.holds(task.fit) for task in tasks_for(settings))
    np.testing.assert_array_equal(run.predictions("s2f2v", target="V4"), expected)


@pytest.mark.parametrize("failures", [1, 3])
def test_a_failed_job_reruns_alone_and_holds_back_its_dependants(failures, capsys):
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
        assert "gabornet V1 failed: pre-empted" in capsys.readouterr().err
    else:
        with pytest.raises(InputError, match=r"(?s)2 fits are unfinished.*gabornet V1: pre-empted"):
            workers.schedule(tasks, submit, 4)
        assert started == ["gabornet", "gwp", "gabornet", "gabornet"]


def test_a_bad_device_is_retired_and_every_fit_is_done(capsys):
    ran_on = []

    def submit(task, _):
        ran_on.append(task.settings.device)
        job = Future()
        job.set_exception(RuntimeError("out of memory")) if ran_on[-1] == "cuda:0" else job.set_result(None)
        return job

    tasks = [workers.Task(Settings(), "S1", Fit("gwp", seed=seed)) for seed in range(5)]
    workers.schedule(tasks, submit, 2, ["cuda:0", "cuda:1"])
    assert (ran_on.count("cuda:0"), ran_on.count("cuda:1")) == (2, 5)
    assert "cuda:0 keeps failing" in capsys.readouterr().err


def test_the_local_executor_keeps_the_gpus_and_runs_one_fit_on_each(study, fresh_home, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    job = cluster.on_cluster(cluster.Cluster("local"))(partial(os.getenv, "CUDA_VISIBLE_DEVICES"), 0)
    assert job.result() == "2,3"
    scheduled = []
    monkeypatch.setattr(execute, "schedule", lambda tasks, submit, *where: scheduled.append(where))
    monkeypatch.setattr(execute, "_preflight", lambda *_: None)
    monkeypatch.setattr(execute, "_devices", lambda _: ["cuda:0", "cuda:1"])
    execute.fit_all(Settings.of(study), cluster=cluster.Cluster("local"), wanted=lambda run: run.fits("gwp"))
    assert scheduled == [(2, ["cuda:0", "cuda:1"])]


def test_submitit_does_not_requeue_a_timed_out_job_behind_our_back():
    assert not hasattr(workers.Task, "checkpoint")  # submitit would try one that has it four times for each of ours.


def test_each_source_is_planned_once_and_before_its_readouts():
    plan = Plan(dict.fromkeys(["V1", "V2", "V3", "V4", "LO"], 9), seeds=planned_seeds(2, False, "S1"))
    fits = plan.everything()
    assert len(fits) == len(set(fits))
    assert all(fits.index(source) < i for i, fit in enumerate(fits) for source in fit.sources)
    assert {"s2v2v V4 -> LO seed 1 test-selected", "s2f2v V1+V2 -> V4", "dnn-tl-0.01 seed 1"} <= set(map(str, fits))
    assert Plan({"IT": 3, "early": 3}, "early, IT").targets == ["IT"]


def test_fits_that_carry_a_verdict_run_first(study):
    runs = [Run(study), Run(study)]
    names = [str(fit) for _, fit in execute._in_order([(run, fit) for run in runs for fit in run.everything()])]
    last = {name: place for place, name in enumerate(names)}
    assert last["dnn-tl-0.0005"] < names.index("s2f2v V1 -> V4 test-selected") < names.index("s2f2v V1 -> V4")
    assert last["s2f2v V1 -> V4"] < names.index("rf-kernel")


@pytest.mark.parametrize(
    ("done", "elapsed", "left"),
    [
        (0, 0, "about 6.0 hours"),
        (17, 50, "about 6.2 hours"),  # One short fit at a third of the pace.
        (10_800, 10_800, "about 3.0 hours"),
        (10_800, 21_600, "about 5.7 hours"),
        (21_600, 30_000, "under a minute"),
    ],
)
def test_the_time_left_follows_the_pace_once_enough_is_done(done, elapsed, left):
    assert preflight.time_left(21_600 - done, 21_600, elapsed) == left


def test_the_bar_weighs_the_fits_that_are_left(study, fresh_home, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(
        execute, "progress", lambda label, **more: tqdm(None, label, file=screen, mininterval=0, **more)
    )
    monkeypatch.setattr(preflight, "expected_seconds", lambda item, *_: 10**4 if item.fit.variant.parameters else 1)
    execute.fit_all(Settings.of(study), wanted=lambda run: [*run.fits("gwp"), *run.fits("gwp-stop-1")])
    assert re.search(r"1/2 in [\d:]+, about \d\.\d hours left.*2/2 in [\d:]+, under a minute", screen.getvalue())


@pytest.mark.parametrize("names", [["gwp-stop-1"], ["gwp", "gwp"]])
def test_the_bar_copes_with_a_fit_that_costs_nothing_or_is_wanted_twice(names, study, fresh_home):
    (run,) = execute.fit_all(Settings.of(study), wanted=lambda run: [fit for name in names for fit in run.fits(name)])
    assert run.stored.holds(run.fits(names[0])[0])


def test_too_little_memory_or_disk_is_refused_first(monkeypatch):
    plan = Plan({"V1": 2000, "V4": 2000})
    work = [Work(fit, plan.counts, 1750, 120) for fit in plan.everything()]
    monkeypatch.setattr(preflight, "free_memory", lambda _: 10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with pytest.raises(InputError, match="GB of memory"):
        preflight.check_memory(work, PROFILES["paper"], "cpu")
    with pytest.raises(InputError, match="GB of disk"):
        preflight.check_disk(work, PROFILES["paper"])


def test_every_model_keeps_a_gpus_rules_of_placement(study, backbone, fresh_home, tmp_path):
    result = command("python", "-m", "tests.placement", study, backbone, tmp_path / "model", cwd=ROOT)
    assert result.returncode == 0, result.output

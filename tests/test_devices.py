import pytest
import torch

from vimenc_core import InputError, VoxelRidge, devices, machine
from vimenc_core.devices import fast_products, get_device, working_devices

CPU, PRODUCTS = torch.device("cpu"), torch.backends.mkldnn.matmul
ZEN_4 = {"sse4a": True, "avx512_f": True, "amx_tile": False}


@pytest.mark.parametrize("shape", [(512, 512, 512), (32, 1024, 900), (64, 20_000, 64), (1024, 32, 900)])
def test_fast_products_keep_the_precision_of_float32(shape):
    torch.manual_seed(0)
    left, right = torch.randn(2, *shape[:2]), torch.randn(2, *shape[1:])
    expected = left.double() @ right.double()
    with fast_products(CPU):
        found = left @ right, torch.stack([left[0] @ right[0], left[1] @ right[1]])
    assert all((product - expected).norm() < 1e-5 * expected.norm() for product in found)  # bfloat16 gives 2e-3.


@pytest.mark.parametrize(
    ("cpu", "switches"),
    [(ZEN_4, True), (ZEN_4 | {"amx_tile": True}, False), (ZEN_4 | {"sse4a": False}, False), ({"bf16": True}, False)],
)
def test_other_processors_are_left_alone(monkeypatch, cpu, switches):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: cpu)
    with fast_products(CPU):
        assert (PRODUCTS.fp32_precision == "bf16") == switches
    with fast_products(torch.device("cuda")):
        assert PRODUCTS.fp32_precision != "bf16"


def test_a_failed_fit_leaves_torchs_settings_as_they_were(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: ZEN_4)
    before = PRODUCTS.fp32_precision, torch.get_float32_matmul_precision()
    with pytest.raises(InputError, match="alphas"):
        VoxelRidge([-1], "cpu").fit([[0.0], [1.0]], [0.0, 1.0])
    assert (PRODUCTS.fp32_precision, torch.get_float32_matmul_precision()) == before


@pytest.fixture
def gpus(monkeypatch):
    """Pretends that torch counts some cards, of which those in the dict fail with its text."""

    def install(count, faults, mps=False):
        def try_out(name):
            if name in faults:
                raise RuntimeError(faults[name])

        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(devices, "_try_out", try_out)
        forget()

    def forget():
        working_devices.cache_clear()
        devices._problem.cache_clear()

    yield install
    forget()


def test_a_card_that_torch_counts_but_cannot_use_is_named_and_left_out(gpus, capsys):
    gpus(2, {"cuda:0": "CUDA error: no kernel image is available\nCompile with..."})
    assert working_devices() == ["cuda:1"]
    assert "no kernel image is available. Update the driver" in capsys.readouterr().err
    gpus(1, dict.fromkeys(["cuda", "cuda:0"], "The NVIDIA driver on your system is too old"))
    assert get_device(None) == CPU and "Going on with cpu" in capsys.readouterr().err
    with pytest.raises(InputError, match="driver on your system is too old"):
        get_device("cuda")


def test_an_apple_gpu_is_preferred_to_the_cpu(gpus):
    gpus(0, {}, mps=True)
    assert get_device(None).type == "mps"


@pytest.mark.parametrize(
    ("own_group", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        ("4:memory:/job/step", "memory/job", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_a_containers_memory_limit_counts(tmp_path, monkeypatch, own_group, folder, names):
    (tmp_path / "own").write_text(f"3:cpu:/job\n{own_group}\n")
    (group := tmp_path / folder).mkdir(parents=True)
    for name, text in {names[0]: "9000\n", names[1]: "5000\n", "memory.stat": f"{names[2]} 700\n"}.items():
        (group / name).write_text(text)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    assert machine.free_main_memory() == 4700


def test_slurms_allocation_counts(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 128)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "1000")
    assert machine.usable_cores() == 4 and machine.free_main_memory() < 4000 * 2**20

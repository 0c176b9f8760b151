import pytest
import torch

from vimenc_core import InputError, VoxelRidge
from vimenc_core.devices import fast_products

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

"""Long names, shortened."""

import random

from planner.report.names import columns, shortened

SEQUENTIAL = "torch.nn.modules.container.Sequential"


def fused(block, *layers):
    return ";;".join(f"{SEQUENTIAL}/{SEQUENTIAL}_{block}/torch.nn.modules.{layer}" for layer in layers)


def test_pytorch_s_names_lose_what_they_share():
    names = [fused(block, "activation.ReLU_1", "conv.Conv2d_0") for block in (3, 4)]
    assert list(shortened([*names, "short.Name/as/it/is"], 40).values()) == [
        "Sequential_3/ReLU_1;Conv2d_0",
        "Sequential_4/ReLU_1;Conv2d_0",
        "short.Name/as/it/is",
    ]


def test_names_that_differ_anywhere_stay_distinct_and_fit():
    rng = random.Random(1)
    for _ in range(200):
        base = rng.choices(["block/", "a.B", "漢", ";", "x" * 30, "/", "_1"], k=rng.randrange(1, 30))
        cuts = [rng.randrange(len(base) + 1) for _ in range(4)]
        names = {"".join([*base[:cut], rng.choice("0123"), *base[cut:]]) for cut in cuts}
        short = shortened(names, 40)
        assert len(set(short.values())) == len(names), names
        assert max(map(columns, short.values())) <= 40

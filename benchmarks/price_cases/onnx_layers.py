"""The operators that only an ONNX model has."""

from tests.frontends.onnx.models import Net


def model(seed: int) -> bytes:
    net, outputs = Net(seed=seed), []
    for is_quantized in (False, True) * 2:
        depth = int(net.rng.choice([4, 16, 40, 96]))
        x = net.input([1, *net.rng.integers(1, 6, 2).tolist(), depth])
        y = net.LayerNormalization(net.rounded(x, 1 / 128) if is_quantized else x, net.random(depth))
        outputs.append(net.rounded(y, 1 / 32) if is_quantized else y)
    return net.build(*outputs)

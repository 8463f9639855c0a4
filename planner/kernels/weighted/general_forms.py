"""Convolutions and dense layers in every form that the fast int8 kernels leave: other types, and computed weights."""

import math
from dataclasses import replace

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Node
from planner.ir.task import Access, Task
from planner.kernels.lowering import Lowering
from planner.kernels.sliding import Sliding
from planner.kernels.weighted import packed_int16
from planner.kernels.weighted.frugal import WORTH_SHARING_BYTES
from planner.kernels.weighted.general_layer import GeneralLayer, layer_task
from planner.kernels.weighted.general_walk import FLOAT_TILE, Form
from planner.machine.processor import Feature, Processor
from planner.ops.window import Window
from planner.options import Thrift

FASTER_SHARE = 0.95
"""Of a leaner walk's time. Gathering windows or taking tiles must save at least the rest to be worth its memory."""
ROOMY_SIDE = 4
"""Where an image's sides are this many times the pixels by which a tile overlaps less, no leaner walk is offered.
Nor is one where an output row is this many times the scratch that lets a layer take a quicker kernel."""


def lower_general(node: Node, lowering: Lowering) -> list[Task]:
    """For a CONV_2D, DEPTHWISE_CONV_2D or FULLY_CONNECTED whose shapes have been inferred."""
    source, weights = node.input(0), node.input(1)
    if not source.count or not weights.count:
        raise UnsupportedError(f"{node} with an empty input or no weights")
    layer = GeneralLayer(node, source, weights, node.optional(2), node.output.shape[-1], may_be_narrow=True)
    thrift = lowering.thrift(node)
    is_shared = lowering.repeated_bytes(node) >= WORTH_SHARING_BYTES
    layer = replace(layer, may_be_packed=Thrift.EXPANDED in thrift or not (thrift or is_shared))
    if node.op == "FULLY_CONNECTED":
        return [_dense(replace(layer, channels=weights.shape[-2], is_product=True), lowering)]
    if node.op == "DEPTHWISE_CONV_2D":
        return [_depthwise(replace(layer, may_be_narrow=False), lowering.cpu)]
    sliding = Sliding.of(node, *weights.shape[1:3])
    return [sliding_task(layer, sliding, lowering.cpu, groups=sliding.channels // weights.shape[3])]


def sliding_task(
    layer: GeneralLayer,
    sliding: Sliding,
    cpu: Processor,
    form: Form = Form.SLIDING,
    groups: int = 1,
    batched: bool = False,
) -> Task:
    pixels = replace(layer.node.output, shape=(1, 1, 1, layer.channels))

    def offer(form: Form, lag: int, tile: int = 1) -> Task:
        read = sliding.read(sliding.sweep(pixels, lag))
        return layer_task(layer, form, sliding.params(), read, cpu, groups, batched, tile)

    def before(task: Task, faster: Task) -> Task:
        is_worthwhile = cpu.call_price(faster.cost, 1) < FASTER_SHARE * cpu.call_price(task.cost, 1)
        return replace(faster, leaner=task) if is_worthwhile else task

    task = direct = offer(form, lag=0)
    if form == Form.SLIDING and groups == sliding.x.dilation == 1 and sliding.y.size > 1:
        task = before(task, offer(Form.GATHERED, lag=-1))
        row_bytes = pixels.size_bytes * sliding.out_width
        if task.kernel != direct.kernel and ROOMY_SIDE * task.scratch_bytes <= row_bytes:
            task = replace(task, leaner=None)
    if form == Form.SLIDING and sliding.out_width > 1 and (tile := _tile(layer, direct, cpu)) > 1:
        tiled = before(task, offer(form, tile - 1, tile))
        is_roomy = min(sliding.height, sliding.width) >= ROOMY_SIDE * (tile - 1)
        task = replace(tiled, leaner=None) if is_roomy and tiled is not task else tiled
    return task


def _tile(layer: GeneralLayer, direct: Task, cpu: Processor) -> int:
    """How many pixels the kernel of that task can take at once."""
    if direct.kernel == f"layer_{packed_int16.KIND}":
        return packed_int16.TILE
    return FLOAT_TILE if layer.kind == "f32" and cpu.has(Feature.DSP) and not cpu.has(Feature.HELIUM) else 1


def vectors(layer: GeneralLayer, depth: int, rows: int, batches: int = 1) -> Sliding:
    """A matrix product as a 1x1 convolution, whose pixels are the input's vectors, in about that many rows."""
    count = layer.source.count // depth // batches
    height = math.gcd(count, rows // math.gcd(rows, batches))
    return Sliding(layer.source, batches, height, count // height, depth, Window(), Window())


def _depthwise(layer: GeneralLayer, cpu: Processor) -> Task:
    weights = layer.weights
    sliding = Sliding.of(layer.node, *weights.shape[1:3])
    if sliding.channels == 1 and weights.data is not None and weights.is_constant:
        filters = weights.data.transpose(3, 1, 2, 0).copy()  # with one input channel it is a plain convolution
        return sliding_task(replace(layer, weights=replace(weights, shape=filters.shape, data=filters)), sliding, cpu)
    return sliding_task(layer, sliding, cpu, Form.DEPTHWISE, groups=sliding.channels)


def _dense(layer: GeneralLayer, lowering: Lowering) -> Task:
    source, depth = layer.source, layer.weights.shape[-1]
    rows = lowering.rows(source)
    saved_bytes = 0 if lowering.is_resident(source) else source.size_bytes - source.size_bytes // rows
    if source.count == depth and saved_bytes > layer.channels * layer.sum_bytes and depth // rows >= 8:
        column = Sliding(source, 1, rows, 1, depth // rows, Window(size=rows), Window())
        return layer_task(layer, Form.ACCUMULATING, column.params(), Access.by_rows(source, rows), lowering.cpu)
    return sliding_task(layer, vectors(layer, depth, rows), lowering.cpu)

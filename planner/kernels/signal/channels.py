"""The filter bank, and what follows it on each channel."""

import numpy as np

from planner.ir.graph import Node
from planner.ir.task import Task
from planner.kernels.lowering import Lowering
from planner.kernels.whole import whole_task

_LOG_SEGMENTS = 128
_LOG_ONE = 1 << 16


def _filter_bank(node: Node, lowering: Lowering) -> list[Task]:
    channels = node.output.count
    bins = int(node.constant(5).ravel()[: channels + 1].clip(0).sum())
    return [whole_task(node, "filter_bank", {"channels": channels}, channels=channels, bins=bins)]


def _square_root(node: Node, lowering: Lowering) -> list[Task]:
    return [whole_task(node, "channel_roots", {"channels": node.output.count}, channels=node.output.count)]


def _subtraction(node: Node, lowering: Lowering) -> list[Task]:
    return [whole_task(node, "subtract_noise", node.options, state=1, channels=node.output.count)]


def _pcan(node: Node, lowering: Lowering) -> list[Task]:
    params = {"channels": node.output.count, **node.options}
    return [whole_task(node, "channel_gains", params, channels=node.output.count)]


def _log(node: Node, lowering: Lowering) -> list[Task]:
    fractions = np.arange(_LOG_SEGMENTS + 1) / _LOG_SEGMENTS
    bulges = np.round((np.log2(1 + fractions) - fractions) * _LOG_ONE).astype(np.uint16)
    params = {"channels": node.output.count, "bulges": bulges, **node.options}
    return [whole_task(node, "channel_logs", params, channels=node.output.count)]


LOWERINGS = {
    "SignalFilterBank": _filter_bank,
    "SignalFilterBankSquareRoot": _square_root,
    "SignalFilterBankSpectralSubtraction": _subtraction,
    "SignalPCAN": _pcan,
    "SignalFilterBankLog": _log,
}

"""The C behind a loader: the runtime that the C target uses, the bridge to it, and each model's table of kernels."""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from planner.ir.arenas import Arenas
from planner.machine.processor import Feature, Processor
from targets.c_text import values_text
from targets.declarations import kernel_headers
from targets.library import prefixed, runtime_files
from targets.python.arena_image import ALIGNMENT, ArenaImage


def shipped_text(name: str) -> str:
    return (files("targets.python.shipped") / name).read_text(encoding="utf-8")


def c_sources(images: Sequence[ArenaImage], cpu: Processor, name: str, arenas: Arenas) -> dict[str, bytes]:
    """For the host they make a shared library. For a board they make a MicroPython module that holds the images."""
    is_host = cpu.has(Feature.HOSTED)
    shipped = ["ap_bridge.h", "ap_bridge.c", *(["ap_library.c"] if is_host else ["ap_module.c"])]
    texts = {file: shipped_text(file) for file in shipped} | {"ap_models.c": _models(images, holds_images=not is_host)}
    if arenas:
        sizes = ", ".join(f"{arena.size_bytes}u" for arena in arenas.each)
        texts["ap_models.c"] += f"const uint32_t ap_arena_sizes[] = {{{sizes}}};\n"
    if not is_host:
        texts["ap_module_name.h"] = f"#define AP_MODULE_NAME MP_QSTR_{prefixed('ap_module', name)}\n"
    kernels = ["custom", *(kernel for image in images for kernel in image.kernels)]
    sources = runtime_files(kernels, cpu, name, texts, slides=any(image.slides for image in images), arenas=arenas)
    del sources[prefixed("ap_custom.c", name)]  # the bridge has its own, with the same parameters
    return sources


def _models(images: Sequence[ArenaImage], holds_images: bool) -> str:
    headers = sorted({"ap_bridge.h", *(kernel_headers()[kernel] for image in images for kernel in image.kernels)})
    lines, entries = [*(f'#include "{header}"' for header in headers), ""], []
    for number, image in enumerate(images):
        kernels = ["ap_bridge_custom" if kernel == "custom" else f"ap_{kernel}" for kernel in image.kernels]
        lines += [
            f"static const ap_kernel kernels_{number}[] = {{",
            *(f"  {k}," for k in kernels or ["NULL"]),
            "};",
            "",
        ]
        if holds_images:
            lines += [f"static const uint8_t image_{number}[] __attribute__((aligned({ALIGNMENT}))) = {{"]
            lines += [values_text(np.frombuffer(image.file, np.uint8)) + "};", ""]
        sizes = (len(image.file), image.checksum, image.data_offset, image.arena_bytes, image.row_bytes)
        fields = [f"kernels_{number}", f"image_{number}" if holds_images else "NULL", *(f"{size}u" for size in sizes)]
        entries.append(f"  {{{', '.join(fields)}}},")
    lines += ["const ap_entry ap_entries[] = {", *entries, "};", f"const uint32_t ap_entry_count = {len(images)};"]
    return "\n".join([*lines, ""])

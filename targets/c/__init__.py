"""The C target: a header, each model's image as one constant struct, and the runtime files that they need."""

from collections.abc import Sequence

from planner.ir.program import Executable
from planner.kernels.timing import layers
from planner.machine.processor import Processor
from planner.machine.stack import stack_bytes
from targets.c.customs import Customs
from targets.c.header import header_text
from targets.c.source import Joint, source_text
from targets.c_text import model_identifiers
from targets.image import Image, joint_image
from targets.library import runtime_files


def render_c(executables: Sequence[Executable], images: Sequence[Image], cpu: Processor, name: str) -> dict[str, bytes]:
    stems = model_identifiers(executable.name for executable in executables)
    prefixes = [name] if len(executables) == 1 else [f"{name}_{stem}" for stem in stems]
    customs = Customs(name, executables, images)
    kernels = [kernel for image in images for kernel in image.kernels]
    models = dict(zip(prefixes, executables, strict=True))
    stack = stack_bytes(kernels, cpu)
    files = {f"{name}.h": header_text(name, models, customs, stack).encode()}
    shared = joint_image(executables, images)
    for number, (prefix, executable, image) in enumerate(zip(prefixes, executables, images, strict=True)):
        joint = Joint(shared, number) if shared else None
        profile = layers(executable.program, cpu)
        files[f"{prefix}.c"] = source_text(
            name, prefix, image, executable, customs, profile, joint, not number
        ).encode()
    slides = any(image.slides for image in images)
    return files | runtime_files(kernels, cpu, name, slides=slides, arenas=executables[0].arenas)

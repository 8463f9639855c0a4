"""What is checked: the files that the plan writes, on a bench that can run them, or else the nearest thing to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Model
from planner.ir.program import Executable
from planner.machine.catalogue import GENERIC
from planner.machine.processor import Feature
from planner.options import Options
from planner.pipeline.check import references, runners
from planner.pipeline.check.benches import NoBenchError, board_bench, host_bench
from planner.pipeline.check.programs import NAME, build
from planner.pipeline.check.runners import Runner, in_child
from planner.pipeline.check.script import Script
from planner.pipeline.native import MAX_ARENA_BYTES, compile_models
from planner.pipeline.output import Render
from planner.report.summary import Summary
from targets.c import render_c

_EMITTED = "the emitted code"


@dataclass(frozen=True)
class Subject:
    """For one model. Each runner must give the reference's results."""

    about: str
    runners: tuple[Runner, ...]
    inner: tuple[int, ...] = ()
    """The tensors that can be seen besides the outputs, by their number in the model's file."""
    kept_channels: Mapping[int | None, tuple[int, ...]] = field(default_factory=dict)
    """Of those that were pruned."""
    why_not_shipped: str = ""


@dataclass(frozen=True)
class Workshop:
    """Builds subjects in a folder that lasts as long as they do."""

    folder: Path
    timeout_seconds: float

    def subjects(
        self, models: Sequence[Model], summary: Summary, executables: Sequence[Executable], files: Render
    ) -> list[Subject]:
        options = summary.options
        if options.target == "tflite":
            return [self._planned_file(models[0], summary, files(NAME)[f"{NAME}.tflite"])]
        if options.target == "python" and options.cpu.has(Feature.HOSTED):
            return self._python_module(models, options, files)
        try:
            bench = board_bench(options.cpu) or host_bench()
            built = build(files(NAME), executables, bench, self.folder, self.timeout_seconds)
        except NoBenchError as error:
            portable = self._on_host(models, replace(options, cpu=GENERIC))
            why_not = f"the shipped {options.cpu} code did not run ({error})"
            return [replace(_subject(f"the --cpu {GENERIC} code", *each), why_not_shipped=why_not) for each in portable]
        return [_subject(f"{_EMITTED}, {bench.about}," if bench.about else _EMITTED, *each) for each in built]

    def unshared(self, model: Model) -> Runner:
        [(runner, _)] = self._on_host([model], Options(MAX_ARENA_BYTES, keep_inputs=True))
        return runner

    def _on_host(self, models: Sequence[Model], options: Options) -> list[tuple[Runner, Script]]:
        compiled = compile_models(models, options, lambda _: None)
        files = render_c(compiled.executables, compiled.images, options.cpu, NAME)
        return build(files, compiled.executables, host_bench(), self.folder, self.timeout_seconds)

    def _python_module(self, models: Sequence[Model], options: Options, files: Render) -> list[Subject]:
        """Its library is already built and shows only outputs, so the same plan runs as C too."""
        for name, data in files(NAME).items():
            (self.folder / name).write_bytes(data)
        subjects = []
        for number, (code, script) in enumerate(self._on_host(models, options)):
            path = f"{self.folder / NAME}.py"
            module = partial(runners.python_module, path=path, number=number, feeds_rows=options.feed_rows)
            both = (code, in_child(module, self.timeout_seconds))
            subjects.append(Subject(_EMITTED, both, tuple(script.tensor_bytes), script.kept_channels))
        return subjects

    def _planned_file(self, model: Model, summary: Summary, file: bytes) -> Subject:
        if not references.has_wheel():
            raise UnsupportedError(
                "--check runs this target on TFLite Micro; on Linux x86-64, install 'arenaplan[check]'"
            )
        is_exact = summary.options.cpu.has(Feature.HOSTED)
        size = summary.arena_bytes if is_exact else summary.arena_bytes + references.AMPLE_BYTES
        wheel = partial(runners.tflite_micro, file=file, arena_bytes=size, outputs=len(model.graph.outputs), inner={})
        about = "the planned file" if is_exact else "the planned file (in a larger arena, for this machine)"
        return Subject(about, (in_child(wheel, self.timeout_seconds),))


def _subject(about: str, runner: Runner, script: Script) -> Subject:
    return Subject(about, (runner,), tuple(script.tensor_bytes), script.kept_channels)

"""The Python API, over which the command is a thin layer."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from planner.frontends import load, load_bytes
from planner.ir.errors import DoesNotFitError, InputError, UnsupportedError
from planner.ir.graph import Model, Shape
from planner.ir.program import Executable
from planner.ops.control.custom import CustomOp as CustomOp
from planner.options import Kernels, Options, Solver, Target
from planner.pipeline.curve import curve
from planner.pipeline.custom_ops import CustomOps, with_declarations
from planner.pipeline.dump import dump_files, stale_dumps
from planner.pipeline.flash_budget import within_flash
from planner.pipeline.hints import hints
from planner.pipeline.memories import ArenaSizes, Pins, check_pins, with_memories
from planner.pipeline.native import Compiled, Search, after_each_pass, compile_models
from planner.pipeline.output import Render, stale_files, write_files
from planner.pipeline.ports import with_ports
from planner.pipeline.progress import Progress, silent
from planner.pipeline.savings import port_savings, processor_saving, quantizing_hint
from planner.pipeline.settings import InputShapes, parse_shapes, parse_size, resolve
from planner.pipeline.settled import settled
from planner.pipeline.signatures import chosen_signatures, input_names, sharing_variables
from planner.report import words
from planner.report.data import to_json
from planner.report.summary import Check, Summary, Tradeoff
from planner.report.text import to_text
from targets.c_text import checked_name, identifier

if TYPE_CHECKING:
    from planner.pipeline.check.samples import Samples

StrPath = str | os.PathLike[str]
Source = StrPath | bytes | bytearray | Model

_UNSEARCHED = "The inputs exceed the budget, so nothing was computed twice; --arena 0 searches on for the least arena."


@dataclass(frozen=True, eq=False)
class Plan:
    """A verified plan. One that is over its budget can be inspected, but gives no files."""

    summary: Summary
    """All that is known about it. `to_json`, `to_text` and `to_html` are views of this."""
    _render: Render = field(repr=False)
    executables: tuple[Executable, ...] = field(default=(), repr=False)
    """For the `c` and `python` targets, each model's program."""
    models: tuple[Model, ...] = field(default=(), repr=False)
    """As they were planned, with any new input shapes and types."""
    sources: tuple[Path, ...] = ()
    """The files that it was read from, which `write` never replaces."""
    _progress: Progress = field(default=silent, repr=False)
    _searches: tuple[Search, ...] = field(default=(), repr=False)
    """Kept so that `curve` does not search again for what every budget shares."""
    _after_each_pass: Callable[[], Iterable[tuple[str, object]]] = field(default=tuple, repr=False)
    _savings: Callable[[], Iterable[str]] = field(default=tuple, repr=False)

    def __repr__(self) -> str:
        return f"<Plan: {words.title(self.summary)} {words.verdict(self.summary)}>"

    @property
    def arena_bytes(self) -> int:
        return self.summary.arena_bytes

    @property
    def fits(self) -> bool:
        """Whether the arena and the flash are within their budgets, where they have one."""
        return self.summary.fits

    def to_json(self) -> dict[str, Any]:
        """What `plan --json` prints."""
        return to_json(self.summary)

    def to_text(self) -> str:
        """What `plan` prints."""
        return to_text(self.with_savings())

    def with_savings(self) -> Summary:
        """The summary, with notes on what a named processor or other ports would save. Those take more planning."""
        notes = (*self._savings(), *processor_saving(self._searches if self.fits else ()))
        return replace(self.summary, notes=(*self.summary.notes, *notes))

    def to_html(self) -> str:
        """What `plan --report` writes. It takes as long as `curve`."""
        from planner.report.page import to_html

        return to_html(self.summary, self.curve())

    def curve(self) -> list[Tradeoff]:
        """Plans the models again at a few budgets, and gives those that are worth choosing, smallest first."""

        def replan(budget_bytes: int, minds_flash: bool = True) -> Summary:
            self._progress("planning other budgets for the report")
            options = replace(self.summary.options, budget_bytes=budget_bytes)
            options = options if minds_flash else replace(options, flash_budget_bytes=None)
            return _planned(self.models, options, silent, self._searches, minds_flash).summary

        has_one_budget = self.models and not self.summary.arenas
        return curve(self.summary, partial(replan, minds_flash=False), replan) if has_one_budget else []

    def check(self, inputs: "Sequence[Samples]" = (), timeout: float | None = None) -> list[Check]:
        """Builds and runs the emitted code as `--check` does, and raises `VerificationError` if a tensor differs.

        `inputs` has an array or a file for each of the model's inputs. Without it they are random. `timeout` is
        `--check-timeout`.
        """
        from planner.pipeline.check.compare import check

        self._require_fit()
        return check(self.models, self.summary, self.executables, self._render, inputs, self._progress, timeout)

    def files(self, name: str | None = None) -> Mapping[str, bytes]:
        """The target's files by relative path. `name` prefixes files and symbols; its default is the model's."""
        self._require_fit()
        return self._render(self._name(name))

    def dump(self, name: str | None = None) -> Mapping[str, bytes]:
        """What `plan --dump` writes, by file name: the printed value after each pass."""
        return dump_files(self._name(name), self._after_each_pass())

    def write(
        self,
        folder: StrPath | None,
        name: str | None = None,
        report: StrPath | None = None,
        dump: StrPath | None = None,
    ) -> list[Path]:
        """Writes the target's files into `folder`, the page to `report` and the passes into `dump`: all, or none.

        Unchanged files keep their timestamps, and generated ones that are no longer needed are removed. It returns the
        paths in `folder`.
        """
        files, stale = {}, []
        if folder is not None:
            files = {Path(folder).absolute() / relative: data for relative, data in self.files(name).items()}
            stale = stale_files(Path(folder).absolute(), self._name(name), files)
        page = [] if report is None else [(Path(report).absolute(), self.to_html().encode())]
        dumps = {}
        if dump is not None:
            dumps = {Path(dump).absolute() / relative: data for relative, data in self.dump(name).items()}
            stale += stale_dumps(Path(dump).absolute(), self._name(name), dumps)
        write_files([*files.items(), *dumps.items(), *page], self.sources, stale)
        return list(files)

    def _require_fit(self) -> None:
        if self.summary.fits_arena and not self.fits:
            flash_bytes, budget = self.summary.flash_bytes, self.summary.options.flash_budget_bytes
            raise DoesNotFitError(f"the plan needs {flash_bytes:,} bytes of flash, and the budget is {budget:,}")
        if not self.fits:
            budget = self.summary.options.budget_bytes
            raise DoesNotFitError(f"the plan needs {self.arena_bytes:,} bytes, and the budget is {budget:,}")

    def _name(self, name: str | None) -> str:
        if name is not None:
            return checked_name(name)
        return "models" if self.summary.models else identifier(self.summary.name)


def plan(
    source: Source | Sequence[Source],
    *,
    arena: ArenaSizes = None,
    flash: int | str | None = None,
    target: Target = "c",
    cpu: str | None = None,
    mhz: float | None = None,
    step_cycles: int | None = None,
    solver: Solver = "auto",
    effort: float = 1.0,
    kernels: Kernels | None = None,
    signatures: str | Sequence[str] = (),
    input_shapes: InputShapes = (),
    keep_inputs: bool = False,
    feed_rows: bool = False,
    int8_io: bool = False,
    channels_last: bool = False,
    hop: int | None = None,
    time_axis: int | None = None,
    quantize: "Samples | Sequence[Samples]" = (),
    custom_op_bytes: int | str | None = None,
    custom_ops: CustomOps = (),
    pins: Pins = (),
    align_ports: int | None = None,
    flash_waits: int | None = None,
    progress: Progress | None = None,
) -> Plan:
    """Plans a model, several that share an arena, or a buffer list. The options are those of the command.

    A source is a path, the bytes of a file, or a `Model` from `load`. `progress` is told what is being done. Bad input
    raises `InputError`; a plan that is over its budget is returned, with `fits` false.
    """
    given = Options(
        flash_budget_bytes=None if flash is None else parse_size(flash),
        target=target,
        mhz=mhz,
        step_cycles=step_cycles,
        solver=solver,
        effort=effort,
        keep_inputs=keep_inputs,
        feed_rows=feed_rows,
        int8_io=int8_io,
        channels_last=channels_last,
        hop=hop,
        time_axis=1 if time_axis is None else time_axis,
        custom_op_bytes=None if custom_op_bytes is None else parse_size(custom_op_bytes),
    )
    if time_axis is not None and hop is None:
        raise InputError("--time-axis says along which axis a window slides, so it needs --hop")
    options, shapes, tell = resolve(given, cpu, kernels), parse_shapes(input_shapes), progress or silent
    options = with_memories(options, arena, pins, align_ports, flash_waits)
    sources = [source] if isinstance(source, str | os.PathLike | bytes | bytearray | Model) else list(source)
    paths = tuple(Path(each) for each in sources if isinstance(each, str | os.PathLike))
    samples = list(quantize) if isinstance(quantize, list | tuple) else [cast("Samples", quantize)]
    if samples and (len(sources) > 1 or any(path.suffix.lower() == ".csv" for path in paths)):
        raise InputError("--quantize takes one ONNX model")
    if not sources:
        raise InputError("there is no model to plan")
    if any(path.suffix.lower() == ".csv" for path in paths):
        from planner.pipeline.buffers import plan_buffers

        if (
            len(sources) > 1
            or signatures
            or input_shapes
            or custom_ops
            or keep_inputs
            or feed_rows
            or int8_io
            or channels_last
            or hop
            or mhz
            or step_cycles
            or target != "c"
        ):
            raise InputError("a buffer list is planned alone, and takes only --arena, --solver and --effort")
        if options.banks or align_ports is not None or flash_waits is not None:
            raise InputError("a buffer list has no traffic or ports to place by, so it takes one unnamed --arena")
        if flash is not None:
            raise InputError("a buffer list takes no flash, so it has no use for --flash")
        summary, render = plan_buffers(paths[0], options, progress)
        return Plan(summary, render, sources=paths, _after_each_pass=partial(_ending_in_placement, [], summary))
    tell("reading")
    if target == "tflite" and len(sources) > 1:
        raise InputError("--target tflite plans one model at a time; models share an arena with --target c")
    loaded = [_loaded(each) for each in sources]
    if signatures:
        loaded = chosen_signatures(loaded, [signatures] if isinstance(signatures, str) else signatures, target)
    loaded = with_declarations(loaded, custom_ops, target)
    resized = _resized([_understood(model, target) for model in loaded], shapes, target, samples)
    if signatures and len(resized) > 1:
        resized = sharing_variables(resized)
    models = with_ports(resized, options)
    check_pins(models, options)
    make = _refused if _inputs_exceed_budget(models, options) else _planned
    result = replace(make(models, options, tell), sources=paths, _progress=tell)
    if result.fits:
        return replace(result, _savings=partial(port_savings, result.summary, resized, _measured))
    if result.summary.fits_arena or options.banks:
        return result
    tell("trying other options")
    found = (hint for source in (hints, quantizing_hint) for hint in source(result.summary, resized, _measured))
    return replace(result, summary=replace(result.summary, hints=tuple(found)))


def _measured(models: tuple[Model, ...], options: Options) -> int:
    return _planned(models, replace(options, flash_budget_bytes=None, banks=(), pins=()), silent).arena_bytes


def _inputs_exceed_budget(models: Sequence[Model], options: Options) -> bool:
    """A budget of 0 asks for the whole search. TFLite Micro's takes no longer for any budget."""
    if not options.budget_bytes or options.banks or options.target == "tflite":
        return False
    first_whole = 1 if options.feed_rows or options.hop else 0
    whole = [model.graph.inputs[first_whole:] for model in models]
    return any(sum(tensor.size_bytes for tensor in inputs) > options.budget_bytes for inputs in whole)


def _refused(models: tuple[Model, ...], options: Options, progress: Progress) -> Plan:
    """No trade of time for memory can meet the budget, so the plan without one explains the miss."""
    unlimited = _planned(models, replace(options, budget_bytes=None), progress)
    each = tuple(replace(model, options=options) for model in unlimited.summary.models)
    notes = (*unlimited.summary.notes, _UNSEARCHED)
    return replace(unlimited, summary=replace(unlimited.summary, options=options, models=each, notes=notes))


def _planned(
    models: tuple[Model, ...],
    options: Options,
    progress: Progress,
    searches: Sequence[Search] = (),
    minds_flash: bool = True,
) -> Plan:
    if options.target == "tflite":
        from planner.pipeline.tflite import plan_tflite

        values: list[tuple[str, object]] = [("read", models[0].graph)]
        summary, render = plan_tflite(models[0], options, progress, lambda *made: values.append(made))
        return Plan(summary, render, models=models, _after_each_pass=partial(_ending_in_placement, values, summary))
    first = compile_models(models, options, progress, searches)
    compiled = within_flash(first, models, progress) if minds_flash else first
    return Plan(
        compiled.summary,
        partial(_render, compiled),
        compiled.executables,
        models,
        _searches=first.searches,
        _after_each_pass=partial(after_each_pass, models, compiled),
    )


def _ending_in_placement(values: list[tuple[str, object]], summary: Summary) -> list[tuple[str, object]]:
    return [*values, ("problem", summary.problem), ("placement", summary.placement)]


def _loaded(source: Source) -> Model:
    if isinstance(source, Model):
        return source
    return load_bytes(bytes(source)) if isinstance(source, bytes | bytearray) else load(source)


def _understood(model: Model, target: Target) -> Model:
    """A planned .tflite file passes the unknowns on to TFLite Micro as they are. Our own kernels would ignore them."""
    if model.unknowns and target != "tflite":
        raise UnsupportedError(f"{model.name!r}: {model.unknowns[0]}")
    kept = (f"Left to TFLite Micro: {unknown}." for unknown in model.unknowns)
    return replace(model, notes=(*model.notes, *kept))


def _resized(
    models: list[Model], shapes: Sequence[tuple[str | None, Shape]], target: Target, samples: "Sequence[Samples]"
) -> list[Model]:
    """Among several models, a shape goes to those that have an input of its name."""
    names = [input_names(model) for model in models]
    known = {name for own in names for name in own}
    if len(models) > 1 and any(name not in known for name, _ in shapes):
        inputs = ", ".join(map(repr, sorted(known)))
        raise InputError(f"with several models, --input-shape needs NAME= with one of their inputs: {inputs}")
    resized = []
    for model, own in zip(models, names, strict=True):
        asked = [(name and own.get(name, name), shape) for name, shape in shapes if len(models) == 1 or name in own]
        resized.append(settled(model, asked, target, samples))
    return resized


def _render(compiled: Compiled, name: str) -> Mapping[str, bytes]:
    if compiled.summary.options.target == "python":
        from targets.python import render_python as render
    else:
        from targets.c import render_c as render
    return render(compiled.executables, compiled.images, compiled.summary.options.cpu, name)

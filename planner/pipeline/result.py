"""A finished plan: what a caller can ask of it, and how each back end's result becomes one."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planner.ir.errors import DoesNotFitError
from planner.ir.graph import Model
from planner.ir.program import Executable
from planner.options import Options
from planner.pipeline.curve import curve
from planner.pipeline.dump import dump_files, stale_dumps
from planner.pipeline.flash_budget import within_flash
from planner.pipeline.native import Compiled, Search, after_each_pass, compile_models
from planner.pipeline.output import Render, stale_files, write_files
from planner.pipeline.progress import Progress, silent
from planner.pipeline.savings import processor_saving
from planner.report import words
from planner.report.data import to_json
from planner.report.summary import Check, Summary, Tradeoff
from planner.report.text import to_text
from targets.c_text import checked_name, identifier

if TYPE_CHECKING:
    from planner.pipeline.check.samples import Samples

StrPath = str | os.PathLike[str]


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
            return planned(self.models, options, silent, self._searches, minds_flash).summary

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


def planned(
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


def planned_buffers(path: Path, options: Options, progress: Progress) -> Plan:
    from planner.pipeline.buffers import plan_buffers

    summary, render = plan_buffers(path, options, progress)
    return Plan(summary, render, sources=(path,), _after_each_pass=partial(_ending_in_placement, [], summary))


def _ending_in_placement(values: list[tuple[str, object]], summary: Summary) -> list[tuple[str, object]]:
    return [*values, ("problem", summary.problem), ("placement", summary.placement)]


def _render(compiled: Compiled, name: str) -> Mapping[str, bytes]:
    if compiled.summary.options.target == "python":
        from targets.python import render_python as render
    else:
        from targets.c import render_c as render
    return render(compiled.executables, compiled.images, compiled.summary.options.cpu, name)

"""Fits the prices in planner/machine/prices to modelled runs under QEMU, and prints the kernels that fit worst.

    python -m benchmarks.prices                           everything
    python -m benchmarks.prices int8 --loops 'dsp_'       only the counts whose names start like that
    python -m benchmarks.prices maps --cpu cortex-m4      one family, on the processors that run that one's code

The cases are in benchmarks/price_cases. Each field of a count's `Usage` is fitted by least squares on relative errors,
and is never negative. A count that no case has any more is dropped.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.price_cases import FAMILIES
from benchmarks.price_cases.bench import Bench
from benchmarks.tables import parser_for, read_tsv
from benchmarks.timing.cores import CORES
from benchmarks.timing.tracing import Trace, builds, trace
from planner import machine
from planner.ir.cost import RUNNER_CALL, Counts
from planner.machine.pricing import Usage
from planner.machine.processor import Processor

TABLES = Path(machine.__file__).parent / "prices"
TOLERANCE = 0.1
"""A kernel whose typical error in cycles is larger is printed."""
RIDGE = 1e-6
"""Shares a price among counts that always occur together."""
FIRST_ROLE = Usage._fields.index("source_accesses")


class Entry(NamedTuple):
    family: str
    usage: Usage


class Samples(NamedTuple):
    kernels: list[str]
    work: list[Counts]
    usage: np.ndarray
    """[sample, field], with NaN for the accesses to an operand that is not in the arena."""


def read_table(cpu: Processor) -> dict[str, Entry]:
    path = TABLES / f"{cpu}.tsv"
    rows = read_tsv(path, Usage._fields) if path.exists() else []
    return {row["count"]: Entry(row["family"], Usage(*(float(row[field]) for field in Usage._fields))) for row in rows}


def write_table(cpu: Processor, table: dict[str, Entry]) -> None:
    rows = [("count", "family", *Usage._fields)]
    rows += [(name, family, *(f"{field:g}" for field in usage)) for name, (family, usage) in sorted(table.items())]
    (TABLES / f"{cpu}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))


def samples_of(bench: Bench, run: Trace, cpu: Processor) -> Samples:
    """One for each step, and one for all that the runner did, which tells its work from the kernels'."""
    profile = run.profile(cpu)
    usage = profile.by_step(len(bench.steps))
    for own, spans in zip(usage, bench.spans, strict=True):
        absent = set(range(len(own) - FIRST_ROLE)) - {span.role for span in spans}
        own[[FIRST_ROLE + role for role in absent]] = np.nan
    work = [step.work for step in bench.steps]
    [name] = RUNNER_CALL
    calls = RUNNER_CALL * sum(each[name] for each in work)
    runner = profile.where(np.isin(profile.functions, run.runner)).total()
    return Samples([*(step.task.kernel for step in bench.steps), "runner"], [*work, calls], np.vstack([usage, runner]))


def least_squares(amounts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The best prices of which none is negative, by pivoting in blocks, or singly while that stalls."""
    norms = np.maximum(np.linalg.norm(amounts, axis=0), 1e-12)
    gram = (amounts / norms).T @ (amounts / norms) + RIDGE * np.eye(len(norms))
    pull = (amounts / norms).T @ totals
    is_free, fewest, patience = pull > 0, len(norms) + 1, 0
    while True:
        prices = np.zeros(len(norms))
        prices[is_free] = np.linalg.solve(gram[np.ix_(is_free, is_free)], pull[is_free])
        wrong = np.flatnonzero(np.where(is_free, prices, gram @ prices - pull) < -1e-9)
        if not wrong.size:
            return np.maximum(prices, 0) / norms
        fewest, patience = (wrong.size, 3) if wrong.size < fewest else (fewest, patience - 1)
        is_free[wrong if patience >= 0 else wrong[-1]] ^= True


def fit(samples: Samples, given: dict[str, Usage]) -> tuple[dict[str, Usage], np.ndarray]:
    """The prices of the counts that are not given, and the usage that all prices then predict for each sample."""
    names = sorted({name for work in samples.work for name in work})
    amounts = np.array([[work.get(name, 0) for name in names] for work in samples.work], float)
    prices = np.array([given.get(name, Usage()) for name in names], float)
    is_free = np.array([name not in given for name in names])
    weights = 1 / samples.usage[:, Usage._fields.index("core_cycles")]
    weights[-1] *= len(weights)  # the runner's sample speaks for every step
    for field, rest in enumerate((samples.usage - amounts @ prices).T):
        known = ~np.isnan(rest)
        scaled = amounts[known][:, is_free] * weights[known, None]
        prices[is_free, field] = least_squares(scaled, (rest * weights)[known]).round(3)
    fitted = {name: Usage(*price) for name, price in zip(names, prices.tolist(), strict=True) if name not in given}
    return fitted, amounts @ prices


def misfits(samples: Samples, predicted: np.ndarray, cpu: Processor) -> list[str]:
    errors = defaultdict(list)
    for kernel, ours, theirs in zip(samples.kernels, predicted, samples.usage, strict=True):
        errors[kernel].append(cpu.cycles(Usage(*ours)) / cpu.cycles(Usage(*theirs)) - 1)
    typical = {kernel: np.sqrt(np.mean(np.square(own))) for kernel, own in errors.items()}
    return [f"{kernel} {error:.0%}" for kernel, error in sorted(typical.items()) if error > TOLERANCE]


def refit(family: str, cpus: Sequence[Processor], loops: str) -> None:
    """For processors that run the same code. Counts without a price are fitted too, whatever their names."""
    bench = Bench(FAMILIES[family], range(FAMILIES[family].seeds), cpus[0], loops)
    run = trace(bench.executable, cpus[0], list(bench.inputs.values()), spans=bench.spans) if bench.steps else None
    for cpu in cpus:
        table = read_table(cpu)
        kept = {name: entry for name, entry in table.items() if entry.family != family or not re.match(loops, name)}
        if run:
            samples = samples_of(bench, run, cpu)
            fitted, predicted = fit(samples, {name: entry.usage for name, entry in kept.items()})
            kept |= {name: Entry(family, usage) for name, usage in fitted.items()}
            worst = ", ".join(misfits(samples, predicted, cpu)) or f"none by {TOLERANCE:.0%}"
            print(f"{cpu}, {family}: {len(fitted)} prices from {len(bench.steps)} steps; off: {worst}", flush=True)
        write_table(cpu, kept)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--loops", default="", metavar="REGEX", help="matches the start of the counts to refit")
    parser.add_argument("--cpu", nargs="+", choices=CORES, default=list(CORES))
    given = parser.parse_args(arguments)
    if unknown := set(given.families) - set(FAMILIES):
        parser.error(f"there is no family {', '.join(sorted(unknown))}")
    for cpus in builds(list(CORES)):
        if any(cpu.name in given.cpu for cpu in cpus):
            for family in given.families or FAMILIES:
                refit(family, cpus, given.loops)


if __name__ == "__main__":
    main()

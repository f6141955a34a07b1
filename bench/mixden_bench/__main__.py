"""The command line of `bench/run`."""

import argparse
import json
import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from . import CHECKOUT, cluster, insurance, joint, large, shards, size, survival, tails, truths
from .density import report as density_report
from .density.protocol import SIZES, Benchmark
from .density.run import ESTIMATORS, RESULTS, Trial, record
from .quality import report
from .quality.methods import DEFAULTS, METHODS
from .quality.results import Results
from .quality.run import Run
from .quality.tables import GROUPS, QUICK_TABLES, TABLES
from .queries import cases as query_cases
from .queries import run as queries
from .speed import PARTS
from .speed import run as speed
from .tails import run as tails_run
from .training import TRAINERS
from .training import run as training
from .training.workload import MODELS

QUICK_SPLITS = 2


def quality(args: argparse.Namespace) -> None:
    tables = [table for name in args.tables for table in GROUPS.get(name, [name])]
    run = Run(args.data, args.methods, tables, args.splits, args.threads, timed=not args.no_time)
    if not args.resume:
        run.forget_mixden(Results())
    run.complete(Results())


def quick(args: argparse.Namespace) -> None:
    run = Run(args.data, DEFAULTS, QUICK_TABLES, QUICK_SPLITS, args.threads, timed=False)
    with TemporaryDirectory() as folder:
        scratch = Results(Path(folder))
        shutil.copytree(Results().folder, folder, dirs_exist_ok=True)
        run.forget_mixden(scratch)
        run.complete(scratch)
        print(report.summary(scratch.load(), QUICK_TABLES, QUICK_SPLITS))


def density(args: argparse.Namespace) -> None:
    benchmark = Benchmark(args.data / "density")
    if args.report:
        density_report.write(density_report.ratios(pd.read_csv(RESULTS), benchmark.published()))
        return
    trial = Trial(args.model, dict(args.options), args.threads)
    lines = trial.run(benchmark, args.sizes, args.tables, args.splits)
    published = benchmark.published().merge(lines[["rows", "table"]])
    print(f"\n{density_report.summary(density_report.ratios(lines, published))}")
    if args.splits:
        print("\nThe published figures are means over all splits, so these results aren't stored.")
    elif not args.print_only:
        record(lines)


def several_targets(args: argparse.Namespace) -> None:
    # Only this command needs NGBoost before it starts.
    from .joint.run import run

    run(args.data, args.parts, (args.methods, args.tables), args.seeds, args.save)


def option(text: str) -> tuple[str, Any]:
    """NAME=VALUE, where a value that isn't JSON is text."""
    name, value = text.split("=", 1)
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="bench/run", description="Compare mixden with its peers.")
    commands = main.add_subparsers(required=True)

    folder = argparse.ArgumentParser(add_help=False)
    folder.add_argument(
        "--data",
        type=Path,
        default=CHECKOUT / "bench" / "data",
        help="the folder with uci/, tables/ and density/ (default: bench/data)",
    )
    data = argparse.ArgumentParser(add_help=False, parents=[folder])
    data.add_argument("--threads", type=int, default=2, help="for each fit (default: 2)")

    command = commands.add_parser("quality", parents=[data], help="fit and score on real tables")
    command.set_defaults(run=quality)
    command.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    command.add_argument("--tables", nargs="+", choices=[*GROUPS, *TABLES], default=list(TABLES))
    command.add_argument("--splits", type=int, metavar="N", help="only the first N splits")
    command.add_argument(
        "--no-time", action="store_true", help="record no time: for a busy machine"
    )
    command.add_argument("--resume", action="store_true", help="keep mixden's results on file too")

    command = commands.add_parser("quick", parents=[data], help="a short trial that saves nothing")
    command.set_defaults(run=quick)

    command = commands.add_parser("report", help="write the results into docs/quality.md")
    command.set_defaults(run=lambda _: report.write(Results().load()))

    command = commands.add_parser("density", parents=[data], help="against foundation models")
    command.set_defaults(run=density)
    command.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES)
    command.add_argument("--tables", nargs="+", help="default: all with published figures")
    command.add_argument("--splits", type=int, metavar="N", help="only the first N; stores nothing")
    command.add_argument("--model", choices=ESTIMATORS, default="MDN")
    command.add_argument("--options", nargs="+", type=option, default=[], metavar="NAME=VALUE")
    command.add_argument("--print-only", action="store_true", help="store nothing")
    command.add_argument(
        "--report",
        action="store_true",
        help="fit nothing; write the stored results into docs/quality.md",
    )

    command = commands.add_parser("tails", parents=[folder], help="tails and totals against truth")
    command.set_defaults(
        run=lambda args: tails_run.run(args.data, args.parts, args.methods, args.seeds, args.save)
    )
    command.add_argument("--parts", nargs="+", choices=tails.PARTS, default=list(tails.PARTS))
    command.add_argument("--methods", nargs="+", choices=tails.METHODS, default=list(tails.METHODS))
    command.add_argument("--seeds", type=int, default=5)
    command.add_argument("--save", action="store_true", help="write the tables into docs/tails.md")

    command = commands.add_parser("joint", parents=[folder], help="several targets at once")
    command.set_defaults(run=several_targets)
    command.add_argument("--parts", nargs="+", choices=joint.PARTS, default=list(joint.PARTS))
    command.add_argument("--methods", nargs="+", choices=joint.METHODS, default=joint.METHODS)
    command.add_argument("--tables", nargs="+", choices=joint.TABLES, default=joint.TABLES)
    command.add_argument("--seeds", type=int, default=3, help="of every part but the scores")
    command.add_argument("--save", action="store_true", help="write the tables into docs/joint.md")

    command = commands.add_parser("survival", parents=[data], help="truncation and intervals")
    command.set_defaults(
        run=lambda args: survival.run(args.data, args.cases, args.seeds, args.threads, args.save)
    )
    command.add_argument("--cases", nargs="+", choices=survival.CASES, default=list(survival.CASES))
    command.add_argument("--seeds", type=int, default=5)
    command.add_argument("--save", action="store_true", help="write into docs/survival.md")

    command = commands.add_parser("insurance", parents=[folder], help="claim counts and exposure")
    command.set_defaults(run=lambda args: insurance.run(args.data, args.parts, args.seeds))
    command.add_argument("--parts", nargs="+", choices=insurance.PARTS, default=insurance.PARTS)
    command.add_argument("--seeds", type=int, default=3)

    command = commands.add_parser("truths", help="lines, spectra and trends")
    command.set_defaults(run=lambda _: truths.run())

    command = commands.add_parser("training", help="rows trained a second on one core")
    command.set_defaults(run=lambda args: training.run(args.trainers, args.models))
    command.add_argument("--trainers", nargs="+", choices=TRAINERS, default=list(TRAINERS))
    command.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))

    command = commands.add_parser("speed", help="two cores, the recipe's extras, and queries")
    command.set_defaults(run=lambda args: speed.run(args.parts, args.scale))
    command.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    command.add_argument("--scale", type=float, default=1, help="multiplies the numbers of rows")

    command = commands.add_parser("queries", help="every query, metric and subcommand, by cost")
    command.set_defaults(
        run=lambda args: queries.run(
            args.targets, args.models, args.calls, args.budget, args.fit_rows, args.keep
        )
    )
    kinds, models = list(query_cases.CASES), list(query_cases.MODELS)
    command.add_argument("--targets", nargs="+", choices=kinds, default=kinds)
    command.add_argument("--models", nargs="+", choices=models, default=models)
    command.add_argument("--calls", default="", metavar="REGEX", help="such as 'd.mode|report'")
    command.add_argument("--budget", type=float, default=0.003, help="seconds for the usual rows")
    command.add_argument("--fit-rows", type=int, default=1000, help="that each model is fitted to")
    command.add_argument("--keep", type=Path, metavar="FOLDER", help="for models, to fit them once")

    command = commands.add_parser("size", help="time and peak memory as the table grows")
    command.set_defaults(run=lambda args: size.run(args.rows, args.stream_rows, args.formats))
    command.add_argument("--rows", nargs="+", type=int, default=size.FIT_ROWS, help="to fit")
    command.add_argument(
        "--stream-rows",
        nargs="*",
        type=int,
        default=size.STREAM_ROWS,
        help="to predict, score and sample",
    )
    command.add_argument("--formats", nargs="+", choices=size.WRITERS, default=list(size.WRITERS))

    command = commands.add_parser("large", parents=[folder], help="quality on very large tables")
    command.set_defaults(run=lambda args: large.run(args.data, args.parts, args.rows))
    command.add_argument("--parts", nargs="+", choices=large.PARTS, default=large.PARTS)
    command.add_argument("--rows", nargs="+", type=int, default=large.ROWS, help="of the sines")

    command = commands.add_parser("shards", parents=[folder], help="what a cluster's split costs")
    command.set_defaults(run=lambda args: shards.run(args.data, args.tables, args.shards))
    command.add_argument("--tables", nargs="+", choices=TABLES, default=shards.DEFAULT_TABLES)
    command.add_argument("--shards", nargs="+", type=int, default=shards.DEFAULT_SHARDS)

    command = commands.add_parser("cluster", help="memory, on a frame larger than its cluster")
    command.set_defaults(run=lambda _: cluster.run())
    return main


if __name__ == "__main__":
    # PyTorch warns of cde's and LightGBMLSS's ways of calling it, in the middle of our tables.
    warnings.filterwarnings("ignore", module="torch|cde|lightgbmlss")
    arguments = parser().parse_args()
    try:
        arguments.run(arguments)
    except FileNotFoundError as error:
        raise SystemExit(f"{error}\ndocs/quality.md says what the benchmarks need.") from None

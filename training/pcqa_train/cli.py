"""The command line of pcqa-train."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import pcqa

from . import __version__, commands
from .common import InputError, escape_non_utf8
from .metrics import METRICS, SUBSETS
from .regressors import REGRESSORS

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
# Enough for every split of the paper's largest study, which has 4,845.
DEFAULT_MAX_SPLITS = 5000

EXAMPLES = """examples:
  pcqa score ref.ply dist/*.ply --format csv > predictors.csv
  pcqa-train validate predictors.csv --scores mos.csv --regressor all --output study
  pcqa-train fit predictors.csv --scores mos.csv --output models/studio-v1.pcqa-model
  pcqa-server --models models"""


def main(argv: Sequence[str] | None = None) -> int:
    args = _build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Data sets may be named in any script.
    logging.basicConfig(format="pcqa-train: %(message)s", force=True)
    logging.getLogger("pcqa_train").setLevel(logging.INFO)
    try:
        args.run(args)
    except (InputError, pcqa.InputError) as error:
        print(f"pcqa-train: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except OSError as error:
        print(f"pcqa-train: {error.filename or 'output'}: {error.strerror}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return 0


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pcqa-train",
        description="Fits and validates pcqa's quality models on your own viewing tests.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pcqa-train {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, add_options, run, summary in (
        ("fit", _add_fit_options, commands.run_fit, "write a model file for pcqa-server"),
        (
            "validate",
            _add_validate_options,
            commands.run_validate,
            "run the PointPCA paper's protocol",
        ),
        (
            "builtin",
            _add_builtin_options,
            commands.run_builtin,
            "rebuild the server's built-in models",
        ),
        (
            "ladders",
            _add_ladders_options,
            commands.run_ladders,
            "regenerate their unrated training rows",
        ),
    ):
        command = subparsers.add_parser(name, help=summary, description=summary)
        add_options(command)
        command.set_defaults(run=run)
    return parser


def _add_data_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("data").add_argument
    add("tables", nargs="+", type=Path, metavar="TABLE", help="from `pcqa score --format csv`")
    add(
        "--scores",
        action="append",
        default=[],
        type=Path,
        metavar="OPINIONS",
        help="CSV or .xlsx with the columns stimulus and mos, one for each viewing test; "
        "not needed if the tables have a column mos",
    )
    add(
        "--scale",
        action="append",
        default=[],
        nargs=2,
        type=float,
        metavar=("WORST", "BEST"),
        help="the opinion scale, once or for each opinion table (default: the columns mos_min and "
        "mos_max, or 1 5)",
    )
    add("--stimulus-column", metavar="NAME", help="the column that names the distorted file")
    add("--mos-column", metavar="NAME", help="the column of opinion scores")
    add("--content-column", metavar="NAME", help="the column that names the source object")
    add("--metric", choices=METRICS, help="needed where the tables hold several")
    add("--data-set", action="append", metavar="NAME", help="use only this one; may be repeated")
    add(
        "--raw-inputs",
        action="store_true",
        help="use every predictor as it is, as the papers do; scores then depend on the unit",
    )
    add("--seed", type=_parse_integer, default=0, help="for splits and regressors (default: 0)")


def _add_fit_options(parser: argparse.ArgumentParser) -> None:
    _add_data_options(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="NAME.pcqa-model")
    add("--force", action="store_true", help="replace an existing file")
    add("--name", help="what `pcqa score --model` calls it (default: the file's name)")
    add("--description", type=escape_non_utf8, default="", help="shown by `pcqa models`")
    add("--regressor", choices=REGRESSORS, default="random_forest", help="default: %(default)s")
    add("--subset", choices=SUBSETS, help="the predictors to use (default: all in the tables)")
    add(
        "--parameter",
        action="append",
        default=[],
        type=escape_non_utf8,
        metavar="NAME=VALUE",
        help="a parameter of the metric that was not at its default, such as k=25",
    )


def _add_validate_options(parser: argparse.ArgumentParser) -> None:
    _add_data_options(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="DIRECTORY", help="save all tables and plots here")
    add(
        "--regressor",
        action="append",
        choices=[*REGRESSORS, "all"],
        help="may be repeated (default: random_forest)",
    )
    add("--subset", action="append", choices=SUBSETS, help="may be repeated")
    add(
        "--compare",
        action="append",
        default=[],
        metavar="COLUMN",
        help="judge another metric's column on the same splits; may be repeated",
    )
    add(
        "--max-splits",
        type=_parse_positive_integer,
        default=DEFAULT_MAX_SPLITS,
        metavar="N",
        help="choose this many at random where a data set has more (default: %(default)s)",
    )
    add(
        "--jobs",
        type=_parse_positive_integer,
        default=1,
        metavar="N",
        help="processes to use (default: 1)",
    )


def _add_builtin_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("tables", type=Path, help="holds pointpca2.csv, pointpca3.csv and pointpca.csv")
    add("-o", "--output", required=True, type=Path, metavar="DIRECTORY")
    add("--only", action="append", metavar="MODEL", help="rebuild only this model; may be repeated")


def _add_ladders_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("references", nargs="*", type=Path, metavar="CLOUD", help="in any format that pcqa reads")
    add("-o", "--output", required=True, type=Path, metavar="TABLE")
    add(
        "--buildings",
        type=_parse_integer,
        default=0,
        metavar="N",
        help="also generate N buildings of exact planes (default: 0)",
    )


def _parse_integer(text: str, minimum: int = 0) -> int:
    if not text.isdecimal() or not minimum <= int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not an integer of at least {minimum}")
    return int(text)


def _parse_positive_integer(text: str) -> int:
    return _parse_integer(text, minimum=1)

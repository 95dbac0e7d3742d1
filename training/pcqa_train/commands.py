"""The implementation of each command."""

import logging
from argparse import Namespace
from dataclasses import astuple, replace
from pathlib import Path

from . import fitting, model_file, result_tables, validation
from .builtin.ladders import generate_ladders
from .builtin.rebuild import rebuild_models
from .common import InputError
from .dataset import Dataset
from .fitting import TrainingConfig
from .parameters import resolve_parameters
from .regressors import REGRESSORS
from .stimuli import ColumnNames, read_stimuli

log = logging.getLogger(__name__)


def run_fit(args: Namespace) -> None:
    output: Path = args.output
    if output.suffix != model_file.EXTENSION:
        raise InputError(f"--output must end in {model_file.EXTENSION}, or no server will load it")
    name = args.name or output.stem
    model_file.check_name(name)
    if output.exists() and not args.force:
        raise InputError(f"{output} exists; give a new model a new name, or use --force")
    data = _read_dataset(args)
    subset = args.subset or data.detect_subset()
    config = TrainingConfig(REGRESSORS[args.regressor], subset, args.raw_inputs, args.seed)
    model = fitting.fit_model(
        data, config, name, args.description, resolve_parameters(data, args.parameter)
    )
    model_file.save_model(model, output)
    if model.accuracy:
        header = ["data_set", "method", "srocc", "plcc", "rmse"]
        print(result_tables.format_table([header, *map(astuple, model.accuracy)]))
    if model.resolvable_difference is not None:
        print(f"resolvable difference: {model.resolvable_difference:.2f}")
    log.info("wrote the model %s to %s", name, output)


def run_validate(args: Namespace) -> None:
    data = _read_dataset(args)
    selected = args.regressor or ["random_forest"]
    configs = [
        TrainingConfig(REGRESSORS[regressor], subset, args.raw_inputs, args.seed)
        for subset in dict.fromkeys(args.subset or [data.detect_subset()])
        for regressor in (REGRESSORS if "all" in selected else dict.fromkeys(selected))
    ]
    candidates = validation.build_candidates(data, configs, list(dict.fromkeys(args.compare)))
    ranking = validation.rank_predictors(data) if args.output else {}
    if args.output:
        args.output.mkdir(parents=True, exist_ok=True)
    result = validation.cross_validate(data, candidates, args.max_splits, args.seed, args.jobs)

    accuracy, t_tests = (
        result_tables.build_accuracy_table(result),
        result_tables.build_t_test_table(result),
    )
    print(result_tables.format_table(accuracy))
    if t_tests[1:]:
        print(f"\nt-tests on SROCC\n{result_tables.format_table(t_tests)}")
    if args.output:
        from .plots import save_plots  # Slow to load.

        result_tables.save_table(accuracy, args.output / "accuracy.csv")
        result_tables.save_table(t_tests, args.output / "t_tests.csv")
        result_tables.save_table(
            result_tables.build_splits_table(result), args.output / "splits.csv"
        )
        result_tables.save_table(
            result_tables.build_predictors_table(ranking), args.output / "predictors.csv"
        )
        save_plots(result, ranking, args.output)
        log.info("wrote tables and plots to %s", args.output)


def run_builtin(args: Namespace) -> None:
    rebuild_models(args.tables, args.output, args.only)


def run_ladders(args: Namespace) -> None:
    generate_ladders(args.references, args.buildings, args.output)


def _read_dataset(args: Namespace) -> Dataset:
    given = {
        "stimulus": args.stimulus_column,
        "opinion": args.mos_column,
        "content": args.content_column,
    }
    names = replace(ColumnNames(), **{role: [name] for role, name in given.items() if name})
    scales = [(worst, best) for worst, best in args.scale]
    data = Dataset(*read_stimuli(args.tables, args.scores, scales, args.metric, names))
    if args.data_set:
        if unknown := set(args.data_set) - set(data.get_data_set_masks()):
            raise InputError(
                f"no data set {min(unknown)}; there are {', '.join(data.get_data_set_masks())}"
            )
        data = replace(data, stimuli=[s for s in data.stimuli if s.data_set in args.data_set])
    for each in data.summarise_training_sets():
        log.info("%s: %d stimuli of %d contents, rated from %g (worst) to %g", *astuple(each))
    return data

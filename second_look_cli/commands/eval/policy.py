"""`second-look eval policy`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from second_look_cli import shared_options, values
from second_look_cli.output import print_tables

SUMMARY = "score a policy on cached views"


def add_arguments(parser: ArgumentParser) -> None:
    shared_options.add_views(parser)
    shared_options.add_split(parser, ("train", "val", "test"))
    shared_options.add_policy(parser)
    parser.add_argument(
        "--compare", type=values.policy, nargs="+", default=[], metavar="POLICY", help="more, a row each"
    )
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument(
        "--brief", action="store_true", help="in rooms: only beside the script, with long lists of labels"
    )
    extent.add_argument("--plots", type=Path, metavar="DIR", help="save accuracy by step and by viewpoint")
    shared_options.add_device(parser)
    shared_options.add_json(parser)


def run(options: Namespace) -> None:
    from second_look_training.policy.plots import prepare_plots, save_plots
    from second_look_training.workflows.evaluate_policy import evaluate_policy

    if options.plots:
        prepare_plots(options.plots)
    tables = evaluate_policy(
        options.views,
        split=options.split,
        policy=options.policy,
        compare=options.compare,
        brief=options.brief,
        device=options.device,
    )
    print_tables(tables, options.json, json_only=["viewpoints"])
    if options.plots:
        save_plots(tables, options.plots)

"""`second-look train policy`."""

from argparse import ArgumentParser, Namespace

from second_look_cli import shared_options, values
from second_look_cli.output import printable

SUMMARY = "train fusion and policy, and calibrate; a stopped run resumes"


def add_arguments(parser: ArgumentParser) -> None:
    shared_options.add_views(parser)
    shared_options.add_out(parser)
    shared_options.add_count(parser, "--iterations", "in all; the default depends on the design")
    shared_options.add_names(parser, "--base", "default: the ten commonest classes", metavar="N|all|a,b")
    designs = ("worth", "cues", "paper", "features")
    parser.add_argument("--design", choices=designs, help="default: worth, or cues on the paper's grid")
    parser.add_argument("--paper-moves", action="store_true", help="in rooms: the paper's five moves, not ours")
    parser.add_argument("--fusion", type=values.policy, metavar="POLICY", help="keep its fusion, and learn only moves")
    shared_options.add_seed(parser)


def run(options: Namespace) -> None:
    from second_look_training.workflows.train_policy import train_policy

    train_policy(
        options.views,
        options.out,
        iterations=options.iterations,
        base=options.base,
        design=options.design,
        paper_moves=options.paper_moves,
        fusion=options.fusion,
        seed=options.seed,
    )
    print(f"saved {printable(options.out)}")

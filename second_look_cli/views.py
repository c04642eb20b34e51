"""`second-look views`."""

from argparse import Namespace

from owod_ros.errors import InputError
from owod_ros.runtime.encoder import DEFAULT_ENCODER, PAPER_ENCODER, Encoder
from second_look_cli.output import printable
from second_look_training.views.build import build
from second_look_training.views.plans import plan_grid, plan_rooms


def views(options: Namespace) -> None:
    in_rooms = options.simulator or options.scenes or options.rooms
    layout = options.layout or ("rooms" if in_rooms else "grid")
    if layout != "rooms" and in_rooms:
        raise InputError(f"--layout {layout}: --simulator, --scenes and --rooms are for the layout rooms")
    if layout == "rooms" and options.meshes:
        raise InputError("--meshes: rooms are furnished from the furniture libraries; use a grid layout")
    if options.scenes and options.simulator == "mujoco":
        raise InputError("--scenes: only --simulator habitat opens scenes")
    if options.ray and options.workers:
        raise InputError("--workers: with --ray, every core of the cluster is used")
    encoder = options.encoder or (PAPER_ENCODER if layout == "grid" else DEFAULT_ENCODER)
    Encoder(encoder, "cpu" if options.ray else options.device)  # a wrong name fails before a cache is made for it
    if layout == "rooms":
        simulator = options.simulator or ("habitat" if options.scenes else "mujoco")
        source = {"simulator": simulator, "scenes": [str(path.resolve()) for path in options.scenes]}
        cache, jobs = plan_rooms(options.out, encoder, source, options.rooms or 3, options.splits, options.limit)
    else:
        cache, jobs = plan_grid(options.out, encoder, layout, options.meshes, options.splits, options.limit)
    failures = build(cache, jobs, options.device, options.workers, options.ray)
    if failures == len(jobs):
        raise InputError(
            f"{options.out}: none of the {len(jobs)} objects of {', '.join(options.splits)} could be shown"
        )
    print(f"{printable(options.out)}: {len(jobs) - failures} shards of {printable(encoder)} views; {failures} skipped")

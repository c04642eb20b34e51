"""`second-look views`, `train policy`, `eval policy` and `eval encoder`."""

from argparse import Namespace
from dataclasses import asdict

from active_recognition_ros.recognition.agent import KIND, SHIPPED, Agent
from active_recognition_ros.recognition.concepts import Vocabulary
from active_recognition_ros.recognition.encoder import DEFAULT_ENCODER, Encoder
from owod_ros.errors import InputError
from owod_ros.storage import check_model_destination
from second_look_cli.output import print_rows
from second_look_training.calibration import calibrate
from second_look_training.datasets import load_dataset
from second_look_training.encoder_evaluation import evaluate_encoders
from second_look_training.furniture_split import categories
from second_look_training.policy_evaluation import evaluate_policy
from second_look_training.view_cache import ViewCache


def views(options: Namespace) -> None:
    from second_look_training.room_views import build_views

    if wrong := set(options.splits) - {"train", "val", "test"}:
        raise InputError(f"--splits: {min(wrong)!r} is not one of train, val, test")
    encoder = Encoder(options.encoder or DEFAULT_ENCODER, options.device)
    build_views(options.out, encoder, options.splits, options.rooms, options.limit)


def train(options: Namespace) -> None:
    from second_look_training.policy_training import TrainingSettings, train_agent

    check_model_destination(options.out, KIND)
    cache = ViewCache(options.views)
    training, validation = cache.read("train"), cache.read("val")
    vocabulary = Vocabulary(Encoder(cache.encoder_name, "cpu"))
    settings = TrainingSettings(ppo_iterations=options.iterations, seed=options.seed)
    agent = train_agent(training, vocabulary.concepts(categories("base")), cache.encoder_name, settings)
    calibrate(agent, validation, vocabulary, categories(), options.seed)
    agent.save(options.out, {**asdict(settings), "base_classes": categories("base"), "views": len(training.seen)})
    print(f"saved {options.out}")


def evaluate(options: Namespace) -> None:
    agent, cache = Agent.load(options.policy or SHIPPED), ViewCache(options.views)
    if cache.encoder_name != agent.encoder_name:
        raise InputError(
            f"{options.views}: holds views of {cache.encoder_name}; the policy is for {agent.encoder_name}"
        )
    concepts = Vocabulary(Encoder(agent.encoder_name, "cpu")).concepts(categories())
    print_rows(evaluate_policy(agent, cache.read(options.split), concepts, categories("base")), options.json)


def evaluate_encoder(options: Namespace) -> None:
    dataset, name = load_dataset(options.data, "test"), options.encoder or DEFAULT_ENCODER
    encoders = {precision: Encoder(name, options.device, precision=precision) for precision in ("float32", "int8")}
    print_rows(evaluate_encoders(dataset, encoders), options.json)

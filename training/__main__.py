"""Rebuilds the pretrained weights. With no step named, it runs all steps of the recipe."""

import argparse
import logging
import math
from collections.abc import Callable
from pathlib import Path

import torch

from hubbub.models.pretrained.fast import WEIGHTS_DIRECTORY
from training.calibration import calibrate_exits
from training.distillation import distil_student
from training.embedding import fit_embedding_head
from training.export import export_student
from training.finetuning import finetune_student
from training.ngrams import label_with_student, train_fast_model
from training.preparation import prepare_inputs
from training.teacher import train_teacher
from training.transfer import build_transfer_set

RECIPES = {
    "direct": ("prepare", "finetune", "embedding", "export", "label", "fast", "calibrate"),
    "distillation": ("prepare", "teacher", "transfer", "distil", "export", "fast", "calibrate"),
}


def main() -> None:
    steps: dict[str, Callable[[], None]] = {
        "prepare": lambda: prepare_inputs(options.data, options.work),
        "finetune": lambda: finetune_student(options.work, device, options.time_limit),
        "embedding": lambda: fit_embedding_head(options.work, device),
        "teacher": lambda: train_teacher(options.work, device, options.time_limit),
        "transfer": lambda: build_transfer_set(options.work, device, options.time_limit),
        "distil": lambda: distil_student(options.work, device, options.time_limit),
        "export": lambda: export_student(options.work, options.output),
        "label": lambda: label_with_student(options.work, options.output),
        "fast": lambda: train_fast_model(options.work, options.output),
        "calibrate": lambda: calibrate_exits(options.work, options.output),
    }
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("steps", nargs="*", choices=steps)
    parser.add_argument("--data", type=Path, required=True, help="the directory of the corpora")
    parser.add_argument("--work", type=Path, required=True, help="the directory for checkpoints")
    parser.add_argument("--output", type=Path, default=WEIGHTS_DIRECTORY)
    parser.add_argument(
        "--recipe", choices=RECIPES, default="direct", help="distillation needs a GPU"
    )
    parser.add_argument(
        "--time-limit",
        type=float,
        default=math.inf,
        metavar="SECONDS",
        help="shorten each of finetune, teacher, transfer and distil to about this duration",
    )
    options: argparse.Namespace = parser.parse_args()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("training").setLevel(logging.INFO)
    for directory in (options.work, options.output):
        directory.mkdir(parents=True, exist_ok=True)
    for name in options.steps or RECIPES[options.recipe]:
        steps[name]()


if __name__ == "__main__":
    main()

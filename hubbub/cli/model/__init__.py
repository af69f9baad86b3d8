"""The `hubbub model` command group, and `hubbub reclassify`."""

import typer

from hubbub.cli.model import evaluation, management, training

group = typer.Typer(help="Train, compare and select sentiment models.", no_args_is_help=True)
group.command("train")(training.train_model)
group.command("evaluate")(evaluation.evaluate_model)
group.command("compare")(training.compare_models)
group.command("explain")(evaluation.explain_model)
group.command("list")(management.list_models)
group.command("use")(management.select_model)
group.command("add")(training.add_model)
group.command("remove")(management.remove_model)

commands = typer.Typer()
commands.add_typer(group, name="model")
commands.command("reclassify")(management.reclassify_mentions)

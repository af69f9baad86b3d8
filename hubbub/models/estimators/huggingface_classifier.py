"""Any Hugging Face sentiment classifier, run by PyTorch. Needs the `huggingface` extra."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from hubbub.errors import InvalidInputError, get_first_line
from hubbub.models.language_tags import parse_language_tag
from hubbub.models.optional_dependencies import import_optional
from hubbub.models.windowing import Probabilities, score_in_windows
from hubbub.posts import SENTIMENTS

_MAX_TOKENS = 512
_LABEL_PATTERNS = {
    "negative": r"(very )?(neg|negative|negativ)|[12] stars?",
    "neutral": r"neu|neutral|3 stars",
    "positive": r"(very )?(pos|positive|positiv)|[45] stars",
}
_DOWNLOAD_PATTERNS = ["*.json", "*.txt", "*.model", "*.codes", "README.md"]


class HuggingFaceSpec(Struct, frozen=True):
    source: str  # a repository name, or an absolute path
    revision: str  # the repository's commit, or a hash of the directory's files
    labels: list[str]  # the sentiment of each of the model's outputs


def inspect_source(source: str, labels: Mapping[str, str]) -> tuple[HuggingFaceSpec, list[str]]:
    """Download `hf:OWNER/NAME` or open a directory. Return its spec and its card's languages.

    `labels` maps the model's own labels to sentiments.
    """
    transformers = _import_transformers()
    if source.startswith("hf:"):
        source = source.removeprefix("hf:")
        directory = _download_snapshot(source, None)
        revision = directory.name
    elif (directory := Path(source).expanduser().resolve()).is_dir():
        source, revision = str(directory), _hash_directory(directory)
    else:
        raise InvalidInputError(
            f"There is no directory {source}. For a repository, write hf:OWNER/NAME."
        )
    config = _load_pretrained(transformers.AutoConfig, directory)
    names = [config.id2label[index] for index in range(config.num_labels)]
    return HuggingFaceSpec(source, revision, map_labels(names, labels)), _read_card_languages(
        directory
    )


def _read_card_languages(directory: Path) -> list[str]:
    read_card = import_optional("huggingface_hub", extra="huggingface").metadata_load
    try:
        named = read_card(directory / "README.md")["language"]
        tags = [named] if isinstance(named, str) else named
        return sorted({code for tag in tags if (code := parse_language_tag(str(tag)))})
    except Exception:  # no card, no language in it, or YAML that does not parse
        return []


def map_labels(names: Sequence[str], given: Mapping[str, str]) -> list[str]:
    """Return the sentiment of each of `names`. Names such as LABEL_0 must be in `given`."""
    if unknown := [name for name in given if name not in names]:
        raise InvalidInputError(f"The model has no label {unknown[0]}. It has {', '.join(names)}.")
    mapped = [_match_sentiment(given.get(name, name)) for name in names]
    if unmapped := [name for name, sentiment in zip(names, mapped, strict=True) if not sentiment]:
        raise InvalidInputError(
            f"Cannot tell what the model means by {', '.join(unmapped[:8])}. Map each to "
            f"negative, neutral or positive, with `labels` such as {unmapped[0]}=negative."
        )
    if not {"negative", "positive"} <= set(mapped):
        raise InvalidInputError(
            "The model needs a negative and a positive label. Choose another model."
        )
    return mapped


def _match_sentiment(label: str) -> str:
    normalized = label.strip().lower().replace("_", " ")
    return next(
        (name for name, pattern in _LABEL_PATTERNS.items() if re.fullmatch(pattern, normalized)), ""
    )


class HuggingFaceClassifier:
    def __init__(self, spec: HuggingFaceSpec) -> None:
        self.spec = spec
        self._outputs_to_sentiments = np.array(
            [[label == sentiment for sentiment in SENTIMENTS] for label in spec.labels], np.float32
        )

    def predict_probabilities(self, texts: Sequence[str]) -> Probabilities:
        return score_in_windows(texts, self._score_windows)

    def _score_windows(self, windows: Sequence[str]) -> Probabilities:
        tokenizer, network = self._tokenizer_and_network
        outputs = np.empty((len(windows), len(self.spec.labels)), np.float32)
        max_length = min(tokenizer.model_max_length, _MAX_TOKENS)
        # One window per call, because padding would make results depend on the batch.
        for row, window in enumerate(windows):
            inputs = tokenizer(window, truncation=True, max_length=max_length, return_tensors="pt")
            outputs[row] = network(**inputs).logits[0].softmax(-1).numpy()
        return outputs @ self._outputs_to_sentiments

    @cached_property
    def _tokenizer_and_network(self) -> tuple[Any, Any]:
        transformers = _import_transformers()
        directory = Path(self.spec.source)
        if not directory.is_absolute():
            directory = _download_snapshot(self.spec.source, self.spec.revision)
        elif not directory.is_dir() or _hash_directory(directory) != self.spec.revision:
            raise InvalidInputError(
                f"The model in {directory} is missing or has changed. Add it again."
            )
        network, report = _load_pretrained(
            transformers.AutoModelForSequenceClassification, directory, output_loading_info=True
        )
        if report["missing_keys"]:  # they would be filled with random numbers
            raise InvalidInputError(
                f"{self.spec.source} is not a trained classifier. Choose a sentiment model."
            )
        return _load_pretrained(
            transformers.AutoTokenizer, directory
        ), network.float().requires_grad_(False)


def _import_transformers() -> Any:
    import_optional("torch", extra="huggingface")
    transformers = import_optional("transformers", extra="huggingface")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _hash_directory(directory: Path) -> str:
    """Model files store this hash, so its definition must not change."""
    digest = hashlib.sha256()
    for path in sorted(directory.iterdir()):
        if path.suffix in (".json", ".safetensors", ".bin"):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _download_snapshot(repository: str, revision: str | None) -> Path:
    """Download the configuration and one copy of the weights, but no code."""
    download = import_optional("huggingface_hub", extra="huggingface").snapshot_download
    try:
        for weights in ("model*.safetensors", "pytorch_model*.bin"):
            patterns = [*_DOWNLOAD_PATTERNS, weights]
            directory = Path(download(repository, revision=revision, allow_patterns=patterns))
            if any(directory.glob(weights)):
                break
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise InvalidInputError(
            f"Cannot fetch {repository} from Hugging Face: {get_first_line(error)} "
            "Check the name and the network, or provide a directory."
        ) from error
    return directory


def _load_pretrained(kind: Any, directory: Path, **options: Any) -> Any:
    try:
        return kind.from_pretrained(directory, trust_remote_code=False, **options)
    except Exception as error:  # every file format has errors of its own
        raise InvalidInputError(
            f"Cannot load the model in {directory}: {get_first_line(error)} "
            "Provide a Transformers model for sequence classification."
        ) from error

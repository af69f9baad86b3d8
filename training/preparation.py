"""Writes the rows, the pruned tokenizer, the dataset and the base weights."""

import json
import re
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from hubbub.models.pretrained.encoder.normalization import normalize_text
from hubbub.models.pretrained.encoder.runtime import truncate_tokens
from hubbub.posts import EMOTIONS, SENTIMENTS, TARGET_MARKER
from training.architecture import STUDENT, TEACHER, Architecture
from training.corpora import read_all_rows
from training.corpora.rows import UNKNOWN, Row
from training.dataset import (
    MAX_TEXT_TOKENS,
    PADDING_ID,
    SEQUENCE_LENGTH,
    TARGET_ID,
    UNKNOWN_ID,
    VOCABULARY_SIZE,
    Dataset,
)
from training.splits import build_training_rows, save_rows

# Token counts are multiplied by these, which compensate for the corpus sizes.
LANGUAGE_WEIGHTS = {"en": 1, "de": 3, "ru": 3, "es": 4, "fr": 6, "pt": 3, "it": 12, "ar": 2}
PRIOR_TOKEN_COUNT = 6e6  # the weight of the base model's own token frequencies
_COMMON_LETTERS = re.compile(r"[A-Za-zÀ-ÿА-я]+")
_REQUIRED_CHARACTER = re.compile("[\0-\u04ff\u0600-\u06ff\u2000-\u2bff\U0001f000-\U0001ffff]?")
_LAYER_MODULES = {
    "query_key_value": [f"attention.self.{part}" for part in ("query", "key", "value")],
    "attention_output": ["attention.output.dense"],
    "attention_norm": ["attention.output.LayerNorm"],
    "intermediate": ["intermediate.dense"],
    "output": ["output.dense"],
    "output_norm": ["output.LayerNorm"],
}


def prepare_inputs(data_directory: Path, work_directory: Path) -> None:
    rows = build_training_rows(read_all_rows(data_directory))
    save_rows(rows, work_directory)
    texts = [normalize_text(row.text) for row in rows]
    tokenizer, base_ids = prune_tokenizer(rows, texts)
    tokenizer.save(str(work_directory / "tokenizer.json"), pretty=False)
    build_dataset(rows, texts, tokenizer).save(work_directory)
    for architecture in (TEACHER, STUDENT):
        weights = convert_base_weights(architecture, base_ids)
        save_file(weights, work_directory / architecture.base_filename)


def prune_tokenizer(
    rows: Sequence[Row], texts: Sequence[str]
) -> tuple[Tokenizer, NDArray[np.intp]]:
    """Keep the most frequent tokens. Return the tokenizer, and each token's id in the base."""
    tokenizer = Tokenizer.from_file(hf_hub_download(TEACHER.repository, "tokenizer.json"))
    specification = json.loads(tokenizer.to_str())
    vocabulary = specification["model"]["vocab"]
    counts = np.zeros(len(vocabulary))
    for lang, weight in LANGUAGE_WEIGHTS.items():
        selected = (
            text
            for row, text in zip(rows, texts, strict=True)
            if row.lang == lang and row.corpus not in ("derived", "templates")
        )
        for batch in batched(selected, 20_000, strict=False):
            ids = np.concatenate([each.ids for each in tokenizer.encode_batch_fast(batch)])
            counts += weight * np.bincount(ids, minlength=len(counts))
    for index, (piece, log_probability) in enumerate(vocabulary):
        if _REQUIRED_CHARACTER.fullmatch(piece.lstrip("▁")):
            counts[index] = np.inf
        elif counts[index] or _COMMON_LETTERS.fullmatch(piece.lstrip("▁")):
            counts[index] += np.exp(log_probability) * PRIOR_TOKEN_COUNT
    counts[: UNKNOWN_ID + 1] = counts[-1] = np.inf
    base_ids = np.sort(np.argsort(-counts, kind="stable")[:VOCABULARY_SIZE])

    vocabulary = specification["model"]["vocab"] = [vocabulary[index] for index in base_ids]
    # A piece with a space never matches, so "<s>" in a post is ordinary text.
    for entry in vocabulary[: UNKNOWN_ID + 1]:
        entry[0] += " "
    vocabulary[TARGET_ID][0] = TARGET_MARKER  # it inherits the embedding of <mask>
    mask_token = specification["added_tokens"][-1]
    specification["added_tokens"] = [mask_token | {"id": TARGET_ID, "content": TARGET_MARKER}]
    return Tokenizer.from_str(json.dumps(specification)), base_ids


def build_dataset(rows: Sequence[Row], texts: Sequence[str], tokenizer: Tokenizer) -> Dataset:
    token_ids = np.full((len(rows), MAX_TEXT_TOKENS), PADDING_ID, np.uint16)
    encodings = (
        encoding
        for batch in batched(texts, 20_000, strict=False)
        for encoding in tokenizer.encode_batch_fast(batch, add_special_tokens=False)
    )
    for index, encoding in enumerate(encodings):
        ids = truncate_tokens(encoding.ids, TARGET_ID)
        token_ids[index, : len(ids)] = ids
    classes = range(len(SENTIMENTS))
    pieces = [tokenizer.id_to_token(token_id) or "" for token_id in range(VOCABULARY_SIZE)]
    return Dataset(
        token_ids=token_ids,
        corpora=np.array([row.corpus for row in rows]),
        splits=np.array([row.split for row in rows]),
        langs=np.array([row.lang for row in rows]),
        groups=np.array([row.group if row.corpus == "written" else "" for row in rows]),
        allowed_labels=np.array([[c in (row.labels or classes) for c in classes] for row in rows]),
        emotions=np.array([row.emotions or [UNKNOWN] * len(EMOTIONS) for row in rows], np.int8),
        is_word_start=np.array([piece.startswith(("▁", TARGET_MARKER)) for piece in pieces]),
    )


def convert_base_weights(
    architecture: Architecture, base_ids: NDArray[np.intp]
) -> dict[str, NDArray[np.float32]]:
    """Download a base model, and return its weights under the names of `network.Encoder`."""
    with safe_open(hf_hub_download(architecture.repository, "model.safetensors"), "np") as file:
        base = {name.removeprefix("roberta."): file.get_tensor(name) for name in file.offset_keys()}
    positions = base["embeddings.position_embeddings.weight"][architecture.position_offset :]
    token_type = base["embeddings.token_type_embeddings.weight"][0]
    weights = {
        "encoder.tokens.weight": base["embeddings.word_embeddings.weight"][base_ids],
        "encoder.positions.weight": positions[:SEQUENCE_LENGTH] + token_type,
    }
    for kind in ("weight", "bias"):
        weights[f"encoder.norm.{kind}"] = base[f"embeddings.LayerNorm.{kind}"]
        for layer in range(architecture.layer_count):
            for module, base_modules in _LAYER_MODULES.items():
                tensors = [base[f"encoder.layer.{layer}.{name}.{kind}"] for name in base_modules]
                weights[f"encoder.layers.{layer}.{module}.{kind}"] = np.concatenate(tensors)
        if architecture is TEACHER:
            weights[f"dense.{kind}"] = base[f"lm_head.dense.{kind}"]
            weights[f"norm.{kind}"] = base[f"lm_head.layer_norm.{kind}"]
            weights["bias"] = base["lm_head.bias"][base_ids]
    return weights

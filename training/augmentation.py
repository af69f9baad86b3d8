"""Generates new texts from the training texts, for the teacher to label.

The edits need not preserve the label. They show the student which words the label depends on.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.dataset import MAX_TEXT_TOKENS, PADDING_ID, TARGET_ID, UNKNOWN_ID, Dataset
from training.loops import enable_autocast, get_inference_batch_size
from training.network import MaskedLanguageModel
from training.packing import count_tokens, iterate_batches, pack_texts

LANGUAGE_SHARES = {
    "en": 0.38,
    "de": 0.14,
    "ru": 0.16,
    "es": 0.07,
    "pt": 0.07,
    "fr": 0.06,
    "it": 0.06,
    "ar": 0.06,
}
# Within a language, a row is drawn in proportion to its corpus's weight. The default is 1.
CORPUS_WEIGHTS = {
    "written": 7,
    "templates": 0.8,
    "relabelled": 5,
    "complaints": 6,
    "brand": 1.6,
    "reviews": 0.4,
    "derived": 0.5,
    "goemotions": 0.4,
    "sentfin": 0.4,
    "mams": 0.5,
    "rusentne": 0.4,
    "rusentitweet": 4,
    "sb10k": 3,
    "potts": 2,
    **{f"umsab-{lang}": 6 for lang in ("de", "es", "fr", "pt", "it", "ar")},
    **{f"brighter-{lang}": 6 for lang in ("deu", "rus", "esp", "ptbr")},
}
SAMPLES_PER_MASKING = 3
CANDIDATE_COUNT = 48  # tokens that a masked position is sampled from
SAMPLING_TEMPERATURE = 1.3


def select_tokens(texts: Tensor, is_kept: Tensor) -> Tensor:
    """Remove padding and the tokens that are not kept. Truncate to MAX_TEXT_TOKENS."""
    is_kept = is_kept & (texts != PADDING_ID)
    columns = (is_kept.cumsum(1) - 1).masked_fill(~is_kept, MAX_TEXT_TOKENS)
    selected = texts.new_full((len(texts), MAX_TEXT_TOKENS + 1), PADDING_ID)
    return selected.scatter_(1, columns.clamp(max=MAX_TEXT_TOKENS), texts)[:, :-1]


def concatenate_texts(*parts: Tensor) -> Tensor:
    joined = torch.cat(parts, 1)
    return select_tokens(joined, joined != PADDING_ID)


class Augmenter:
    def __init__(self, dataset: Dataset, texts: Tensor, model: MaskedLanguageModel) -> None:
        self._texts, self._model, self._device = texts, model, texts.device
        self._is_word_start = torch.from_numpy(dataset.is_word_start).to(self._device)
        weights = np.array([CORPUS_WEIGHTS.get(corpus, 1.0) for corpus in dataset.corpora])
        weights[dataset.splits == "validation"] = 0
        self._weights = {
            lang: torch.from_numpy(weights * (dataset.langs == lang)).to(self._device)
            for lang in LANGUAGE_SHARES
        }
        corpus_ids = np.unique(dataset.corpora, return_inverse=True)[1]
        self._corpus_ids = torch.from_numpy(corpus_ids).to(self._device)

    def generate_texts(self, count: int) -> Tensor:
        """Return about `count` texts: edited, resampled by the language model, or both."""
        edited = self._edit_texts(count * 35 // 100)
        source_count = count * 65 // 100 // SAMPLES_PER_MASKING
        sources = [self._draw_pairs(source_count * 5 // 10)[0], self._edit_texts(source_count // 5)]
        resampled = self._resample_tokens(torch.cat(sources))
        selected = torch.randperm(len(resampled), device=self._device)[: source_count * 3 // 10]
        return torch.cat([edited, resampled, self._resample_tokens(resampled[selected])])

    def _draw_pairs(self, count: int) -> tuple[Tensor, Tensor]:
        """Draw pairs of texts in one language. Two thirds of the pairs are from one corpus."""
        first_rows, second_rows = [], []
        for lang, share in LANGUAGE_SHARES.items():
            rows = torch.multinomial(self._weights[lang], int(count * share) + 1, replacement=True)
            rows = rows[self._corpus_ids[rows].argsort(stable=True)]
            is_random = torch.rand(len(rows), device=self._device) < 1 / 3
            shuffled = rows[torch.randperm(len(rows), device=self._device)]
            first_rows.append(rows)
            second_rows.append(torch.where(is_random, shuffled, rows.roll(1)))
        return self._texts[torch.cat(first_rows)], self._texts[torch.cat(second_rows)]

    def _draw_uniform(self, texts: Tensor) -> Tensor:
        return torch.rand(len(texts), 1, device=self._device)

    def _number_words(self, texts: Tensor) -> Tensor:
        """Return the index of each token's word."""
        return (self._is_word_start[texts].cumsum(1) - 1).clamp(min=0)

    def _draw_for_words(self, words: Tensor) -> Tensor:
        """Return a uniform random number for each token, equal within a word."""
        return torch.rand(words.shape, device=self._device).gather(1, words)

    def _draw_word(self, words: Tensor) -> Tensor:
        return (self._draw_uniform(words) * (words[:, -1:] + 1)).long()

    def _edit_texts(self, count: int) -> Tensor:
        texts, others = self._draw_pairs(count)
        words, other_words = self._number_words(texts), self._number_words(others)
        split_word, other_word = self._draw_word(words), self._draw_word(other_words)
        is_target = texts == TARGET_ID
        prefix = select_tokens(texts, words <= split_word)
        suffix = select_tokens(texts, words > split_word)
        without_split_word = select_tokens(
            texts, (words < split_word) | (words == split_word) & is_target
        )
        other_suffix = select_tokens(others, other_words >= other_word)
        other_phrase = select_tokens(others, (other_words - other_word).abs() <= 1)
        untargeted = select_tokens(texts, ~is_target)
        other_untargeted = select_tokens(others, others != TARGET_ID)
        target = torch.full_like(texts[:, :1], TARGET_ID)
        candidates = [
            concatenate_texts(prefix, other_suffix),
            concatenate_texts(prefix, other_suffix),
            concatenate_texts(texts, other_untargeted),
            concatenate_texts(other_untargeted, texts),
            concatenate_texts(without_split_word, other_phrase, suffix),
            concatenate_texts(target, untargeted),
            concatenate_texts(untargeted, target),
            concatenate_texts(without_split_word, target, suffix),
            select_tokens(texts, (self._draw_for_words(words) > 0.2) | is_target),
            select_tokens(texts, ((words - split_word).abs() <= 3) | is_target),
            torch.where(is_target.any(1, keepdim=True), untargeted, prefix),
        ]
        choices = torch.randint(len(candidates), (len(texts),), device=self._device)
        edited = torch.stack(candidates)[choices, torch.arange(len(texts), device=self._device)]
        return edited[count_tokens(edited) > 0]

    @torch.no_grad()
    def _resample_tokens(self, texts: Tensor) -> Tensor:
        """Mask 10% to 35% of each text's tokens, and sample replacements several times."""
        rates = 0.1 + 0.25 * self._draw_uniform(texts)
        is_masked = torch.rand(texts.shape, device=self._device) < rates
        # The language model reads TARGET_ID as its mask token, so UNKNOWN_ID stands for the name.
        inputs = texts.masked_fill(texts == TARGET_ID, UNKNOWN_ID)
        inputs.masked_fill_(is_masked & (texts != TARGET_ID) & (texts != PADDING_ID), TARGET_ID)
        samples = texts.repeat(SAMPLES_PER_MASKING, 1, 1)
        sequences = pack_texts(inputs, torch.arange(len(inputs), device=self._device))
        for batch in iterate_batches(inputs, sequences, get_inference_batch_size(self._device)):
            sequence_indexes, columns = (batch.token_ids == TARGET_ID).nonzero(as_tuple=True)
            with enable_autocast(self._device):
                logits = self._model(batch, batch.token_ids == TARGET_ID)
            logits[:, : UNKNOWN_ID + 1] = logits[:, TARGET_ID] = -torch.inf
            top_logits, top_ids = logits.topk(CANDIDATE_COUNT, sorted=False)
            probabilities = functional.softmax(top_logits.float() / SAMPLING_TEMPERATURE, -1)
            choices = torch.multinomial(probabilities, SAMPLES_PER_MASKING, replacement=True)
            rows = batch.text_indexes[sequence_indexes, batch.slots[sequence_indexes, columns]]
            positions = batch.positions[sequence_indexes, columns] - 1
            samples[:, rows, positions] = top_ids.gather(1, choices).T.to(samples.dtype)
        return samples.flatten(0, 1)

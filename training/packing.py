"""Packs several texts into each sequence, so that all batches have one shape and little padding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.dataset import END_ID, MAX_TEXT_TOKENS, PADDING_ID, SEQUENCE_LENGTH, START_ID

SLOT_COUNT = 16  # the maximum number of texts in a sequence
EMPTY_SLOT = -1


class Batch(NamedTuple):
    text_indexes: Tensor  # by sequence and slot; EMPTY_SLOT where unused
    token_ids: Tensor  # by sequence and position, like the next two
    positions: Tensor  # within the text, where START_ID is at 0
    slots: Tensor  # SLOT_COUNT for padding

    def pool_states(self, states: Tensor) -> Tensor:
        """Return each text's mean state, by sequence and slot."""
        slot_numbers = torch.arange(SLOT_COUNT, device=states.device)
        is_member = self.slots[:, None, :] == slot_numbers[:, None]
        return (is_member.to(states.dtype) @ states) / is_member.sum(-1, keepdim=True).clamp(min=1)

    def average_loss(self, losses: Tensor) -> Tensor:
        """Average the last two axes, sequence and slot, over the slots in use."""
        is_used = self.text_indexes != EMPTY_SLOT
        return (losses * is_used).sum((-2, -1)) / is_used.sum()


def count_tokens(texts: Tensor) -> Tensor:
    return (texts != PADDING_ID).sum(-1)


def pack_texts(texts: Tensor, indexes: Tensor) -> Tensor:
    """Assign `indexes` to sequences, longest first, and return the sequences in random order."""
    indexes = indexes[torch.randperm(len(indexes), device=texts.device)]
    lengths, order = (count_tokens(texts)[indexes] + 2).sort(stable=True)
    indexes = indexes[order]
    remaining = torch.bincount(lengths, minlength=SEQUENCE_LENGTH + 1).cpu().numpy()
    offsets = remaining.cumsum() - remaining
    blocks = []
    while remaining.any():
        # Choose one combination of lengths, and repeat it while the texts of those lengths last.
        usage = np.zeros_like(remaining)
        combination: list[int] = []
        while len(combination) < SLOT_COUNT:
            candidates = np.flatnonzero(
                (remaining > usage)[: SEQUENCE_LENGTH - sum(combination) + 1]
            )
            if not len(candidates):
                break
            combination.append(int(candidates[-1]))
            usage[candidates[-1]] += 1
        repeat_count = int((remaining[usage > 0] // usage[usage > 0]).min())
        block = indexes.new_full((repeat_count, SLOT_COUNT), EMPTY_SLOT)
        for slot, length in enumerate(combination):
            remaining[length] -= repeat_count
            start = int(offsets[length] + remaining[length])
            block[:, slot] = indexes[start : start + repeat_count]
        blocks.append(block)
    sequences = torch.cat(blocks)
    return sequences[torch.randperm(len(sequences), device=texts.device)]


def iterate_batches(texts: Tensor, sequences: Tensor, batch_size: int) -> Iterator[Batch]:
    """Yield batches of exactly `batch_size` sequences. Empty sequences complete the last one."""
    lengths = count_tokens(texts) + 2
    sequences = functional.pad(sequences, (0, 0, 0, -len(sequences) % batch_size), value=EMPTY_SLOT)
    # Many batches are assembled at once, which saves kernel launches.
    for chunk in sequences.split(batch_size * 64):
        fields = _assemble_batch(texts, lengths, chunk)
        for start in range(0, len(chunk), batch_size):
            yield Batch(*(field[start : start + batch_size] for field in fields))


def _assemble_batch(texts: Tensor, lengths: Tensor, text_indexes: Tensor) -> Batch:
    slot_lengths = lengths[text_indexes] * (text_indexes != EMPTY_SLOT)
    ends = slot_lengths.cumsum(1)
    columns = torch.arange(SEQUENCE_LENGTH, device=texts.device).repeat(len(ends), 1)
    slots = torch.searchsorted(ends, columns, right=True)
    is_padding, valid_slots = slots == SLOT_COUNT, slots.clamp(max=SLOT_COUNT - 1)
    positions = (columns - (ends - slot_lengths).gather(1, valid_slots)).masked_fill(is_padding, 0)
    token_ids = texts[
        text_indexes.gather(1, valid_slots), (positions - 1).clamp(0, MAX_TEXT_TOKENS - 1)
    ].long()
    token_ids.masked_fill_(positions == slot_lengths.gather(1, valid_slots) - 1, END_ID)
    token_ids.masked_fill_(positions == 0, START_ID).masked_fill_(is_padding, PADDING_ID)
    return Batch(text_indexes, token_ids, positions, slots)

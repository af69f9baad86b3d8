"""The sizes of the teacher and the student. Both base models use one tokenizer."""

from typing import NamedTuple

SENTIMENT_COUNT, EMOTION_COUNT = 3, 6
OUTPUT_SIZE = SENTIMENT_COUNT + EMOTION_COUNT
EXIT_LAYERS = (2, 4, 6, 8)  # the student omits the later layers of its base model
EMBEDDING_EXIT_COUNT = 2  # the sentence embedding is computed from this many exits' pooled states


class Architecture(NamedTuple):
    repository: str
    base_filename: str
    hidden_size: int
    layer_count: int
    head_count: int
    position_offset: int
    norm_epsilon: float


TEACHER = Architecture(
    repository="FacebookAI/xlm-roberta-large",
    base_filename="teacher-base.safetensors",
    hidden_size=1024,
    layer_count=24,
    head_count=16,
    position_offset=2,
    norm_epsilon=1e-5,
)
STUDENT = Architecture(
    repository="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    base_filename="student-base.safetensors",
    hidden_size=384,
    layer_count=12,
    head_count=12,
    position_offset=0,
    norm_epsilon=1e-12,
)

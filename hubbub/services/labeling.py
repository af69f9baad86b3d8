"""Labelling a random sample, and correcting single mentions."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from sqlalchemy import Connection

from hubbub.analytics.labeling import label_import, sampling
from hubbub.analytics.labeling.bias_correction import refresh_stored_estimates
from hubbub.analytics.labeling.label_import import ImportResult, compute_reference
from hubbub.analytics.labeling.sampling import LabelingStatus, Question
from hubbub.errors import ConflictError, InvalidInputError, NotFoundError
from hubbub.posts import Correction
from hubbub.services.context import Context
from hubbub.storage import labels
from hubbub.storage.corrections import apply_correction
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.mention_filter import MentionFilter

__all__ = [
    "Answer",
    "ImportResult",
    "LabelingStatus",
    "Question",
    "compute_reference",
    "correct_post",
    "draw_questions",
    "get_labeling_status",
    "import_labels",
    "pin_time_range",
    "record_label",
]

Answer = Literal["negative", "neutral", "positive", "irrelevant", "skipped"]


def draw_questions(
    context: Context, mention_filter: MentionFilter, count: int = 1, for_sheet: bool = False
) -> list[Question]:
    """Return the next `count` unanswered texts of the filter's random sample, or all that remain.

    The sample follows the filter's keyword, time range, `segment` and `reposts`. It is created or
    extended if no existing sample covers them; existing answers are reused.
    """
    sample, questions = sampling.draw_questions(context.database, mention_filter, count, for_sheet)
    refresh_stored_estimates(context.database, sample.keyword_id)
    return questions


def pin_time_range(context: Context, mention_filter: MentionFilter) -> MentionFilter:
    """End the filter at its newest post, so that new posts do not keep extending the sample."""
    sample, _ = sampling.draw_questions(context.database, mention_filter, 1)
    return replace(mention_filter, until=min(sample.until, mention_filter.until or sample.until))


def get_labeling_status(context: Context, mention_filter: MentionFilter) -> LabelingStatus:
    return sampling.get_labeling_status(context.database, mention_filter)


def record_label(
    context: Context, keyword: str, platform: str, post_id: str, answer: Answer | None
) -> None:
    """Store the answer for a drawn post, or remove it if `answer` is None.

    "irrelevant" also excludes every stored mention of the keyword that has the same text.
    """
    _check_choice("answer", answer, (*get_args(Answer), None))
    with context.database.transaction() as connection:
        keyword_id, mention = _find_mention(connection, keyword, platform, post_id)
        if not labels.update_answers(connection, keyword_id, {mention.digest: answer}):
            raise ConflictError(
                f"Post {post_id} was not drawn, or has been edited since. Correct it instead."
            )
    refresh_stored_estimates(context.database, keyword_id)


def import_labels(context: Context, keyword: str, path: Path) -> ImportResult:
    """Store all the answers in the sheet at `path` or, if it has an error, none."""
    rows = label_import.read_sheet(path)
    with context.database.transaction() as connection:
        keyword_id = get_keyword_id(connection, keyword)
        result = label_import.store_answers(connection, keyword_id, rows)
    refresh_stored_estimates(context.database, keyword_id)
    return result


def correct_post(
    context: Context, keyword: str, platform: str | None, post_id: str, correction: Correction
) -> None:
    """Set a mention's sentiment, exclude it as "irrelevant", or undo either with "reset".

    The mention was not drawn at random, so this is not a label. `platform` may be None if only
    one platform has a post with this id.
    """
    _check_choice("correction", correction, get_args(Correction))
    with context.database.transaction() as connection:
        keyword_id, mention = _find_mention(connection, keyword, platform, post_id)
        apply_correction(connection, keyword_id, [(mention.platform, post_id)], correction)
    refresh_stored_estimates(context.database, keyword_id)


def _check_choice(name: str, value: str | None, choices: tuple[str | None, ...]) -> None:
    if value not in choices:
        listed = ", ".join(filter(None, choices))
        raise InvalidInputError(f"{name} is {value!r}. Use one of {listed}.")


def _find_mention(
    connection: Connection, keyword: str, platform: str | None, post_id: str
) -> tuple[int, labels.MentionDigest]:
    keyword_id = get_keyword_id(connection, keyword)
    candidates = labels.get_mention_digests(connection, keyword_id, [post_id])
    mentions = [mention for mention in candidates if platform in (None, mention.platform)]
    if not mentions:
        raise NotFoundError(f"Keyword {keyword!r} has no post {post_id}, or it was deleted.")
    if len(mentions) > 1:
        platforms = ", ".join(mention.platform for mention in mentions)
        raise InvalidInputError(f"Post id {post_id} exists on {platforms}. Specify the platform.")
    return keyword_id, mentions[0]

"""Scores mentions, so that one text on which a model raises does not fail its batch."""

from collections.abc import Callable, Sequence

from hubbub.errors import HubbubError, get_first_line
from hubbub.polars_compat import pl
from hubbub.posts import Mention
from hubbub.stream.scorer import MentionScorer
from hubbub.text.masking import mask_spans

# A model that also raises on this text is broken, rather than the post unusual. It must be
# detected as English: in a language that the model lacks, it would not be scored at all.
PROBE_TEXT = "this is what we would like to know"


class ScoringError(HubbubError):
    """Scoring fails regardless of the text."""


def score_with_isolation(
    mentions: Sequence[Mention], scorer: MentionScorer, on_error: Callable[[Mention, str], None]
) -> pl.DataFrame:
    """Return a row of scores per mention. One that raises is unscored and passed to `on_error`."""
    texts = [mask_spans(mention.post.text, mention.spans) for mention in mentions]
    tags = [mention.post.lang for mention in mentions]
    keywords = [mention.keyword for mention in mentions]
    try:
        return scorer.score_mentions(texts, tags, keywords)
    except MemoryError, HubbubError:
        raise
    except Exception as error:
        reason = describe_error(error)
    try:
        scorer.score_mentions([PROBE_TEXT] * len(mentions), tags, keywords)
    except Exception as error:
        names = ", ".join(model.name for model in scorer.models)
        raise ScoringError(f"Scoring with {names} failed: {describe_error(error)}") from error
    if middle := len(mentions) // 2:
        halves = mentions[:middle], mentions[middle:]
        frames = [score_with_isolation(half, scorer, on_error) for half in halves]
        scores = pl.concat(frames, how="diagonal")
        return scores.with_columns(pl.col("^exclusions$").fill_null(0))
    on_error(mentions[0], reason)
    return MentionScorer(models=[]).score_mentions([""], tags, keywords)


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {get_first_line(error)}"

"""Describes the result of tuning a keyword, for the terminal and the dashboard."""

from hubbub.formatting import format_count
from hubbub.models.tuning.fitting import MIN_EXAMPLES, MIN_IRRELEVANT_EXAMPLES
from hubbub.services.tuning import TuningResult


def describe_tuning(result: TuningResult) -> list[str]:
    """Return one paragraph on the sentiment adapter, and one on the filter if it is relevant."""
    return list(filter(None, [_describe_sentiment(result), _describe_relevance(result)]))


def describe_reset(keyword: str, rescored_count: int | None) -> str:
    if rescored_count is None:
        return f"{keyword} is not tuned."
    return f"Removed the tuning of {keyword}. Rescored {format_count(rescored_count, 'mention')}."


def _describe_sentiment(result: TuningResult) -> str:
    examples = f"{format_count(result.labels, 'label')} and "
    examples += format_count(result.corrections, "correction")
    if result.tuned_accuracy is None or result.untuned_accuracy is None:
        return f"Sentiment is not tuned: it needs {MIN_EXAMPLES} examples, and has {examples}."
    gain = 100 * (result.tuned_accuracy - result.untuned_accuracy)
    outcome = "Sentiment is tuned" if result.sentiment_tuned else "Sentiment is not tuned"
    return (
        f"{outcome}: with {examples}, cross-validated accuracy goes from "
        f"{result.untuned_accuracy:.1%} to {result.tuned_accuracy:.1%} ({gain:+z.1f} points)."
    )


def _describe_relevance(result: TuningResult) -> str | None:
    if not result.irrelevant:
        return None
    examples = format_count(result.irrelevant, "irrelevant post")
    if result.irrelevant_removed is None or result.relevant_kept is None:
        return (
            f"The relevance filter is off: it needs {MIN_IRRELEVANT_EXAMPLES}, and has {examples}."
        )
    return (
        f"The relevance filter is {'on' if result.filter_enabled else 'off'}: with {examples}, it "
        f"removes {result.irrelevant_removed:.0%} of irrelevant posts and keeps "
        f"{result.relevant_kept:.0%} of relevant ones in cross-validation."
    )

"""A user's corrections of single mentions."""

from collections.abc import Sequence

from sqlalchemy import Connection

from hubbub.posts import Correction, Exclusion, PostIdentity
from hubbub.storage.exclusions import set_exclusion, update_mentions

# The model's probabilities are kept, so that the bias-corrected shares do not change.
SET_SENTIMENT = f"""
    model_sentiment = CASE WHEN corrected THEN model_sentiment ELSE sentiment END,
    sentiment = :sentiment, corrected = true,
    exclusions = exclusions & ~{Exclusion.IRRELEVANT | Exclusion.PREDICTED_IRRELEVANT}"""

# Without the model's label, clearing `model` makes the next reclassification score the mention.
RESET = f"""
    sentiment = CASE WHEN corrected THEN model_sentiment ELSE sentiment END,
    model = CASE WHEN NOT corrected OR model_sentiment IS NOT NULL THEN model END,
    model_sentiment = NULL, corrected = false, confirmed_relevant = false,
    exclusions = exclusions & ~{Exclusion.IRRELEVANT}"""


def apply_correction(
    connection: Connection,
    keyword_id: int,
    identities: Sequence[PostIdentity],
    correction: Correction,
) -> int:
    """Set the sentiment, exclude as irrelevant, or undo both. Return the number of rows updated."""
    if correction == "irrelevant":
        return set_exclusion(connection, keyword_id, identities, Exclusion.IRRELEVANT)
    assignments = RESET if correction == "reset" else SET_SENTIMENT
    return update_mentions(
        connection, keyword_id, identities, assignments, parameters={"sentiment": correction}
    )

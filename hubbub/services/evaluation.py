"""Evaluates and explains a model. These functions use files only and open no database."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hubbub.errors import InvalidInputError
from hubbub.fileio.encoding import read_lines
from hubbub.models.base import Model, NoteCallback, ignore_note
from hubbub.models.datasets.loader import DatasetOptions, detect_majority_language, load_dataset
from hubbub.models.evaluation import evaluator, explanation
from hubbub.models.evaluation.evaluator import Evaluation
from hubbub.models.evaluation.explanation import WeightedTerms
from hubbub.models.features.lexicons import load_afinn
from hubbub.models.features.skipgrams import find_frequent_phrases
from hubbub.models.language_tags import validate_language_tag
from hubbub.models.registry import load_model
from hubbub.posts import SENTIMENTS, Sentiment
from hubbub.settings import Settings
from hubbub.text.masking import mask_names

__all__ = [
    "DatasetOptions",
    "Evaluation",
    "TextExplanation",
    "evaluate_model",
    "explain_text",
    "rank_ngrams",
    "resolve_common_language",
]

MAX_RANKED_PHRASES = 5000


@dataclass(frozen=True)
class TextExplanation:
    sentiment: Sentiment
    words: WeightedTerms


def evaluate_model(
    settings: Settings,
    name: str,
    files: Sequence[Path] = (),
    options: DatasetOptions | None = None,
    lang: str | None = None,
    thresholds: Sequence[str] = (),
    notify: NoteCallback = ignore_note,
) -> Evaluation:
    """Evaluate model `name` on the unseen texts of `files`, or else on its held-out test set."""
    model = load_model(name, settings.home)
    if not files:
        return evaluator.evaluate_model(model, None, "", thresholds, notify)
    dataset = load_dataset(files, options or DatasetOptions(), notify)
    dataset = evaluator.exclude_training_texts([model], dataset, notify)
    code = resolve_common_language([model], lang, dataset.texts)
    return evaluator.evaluate_model(model, dataset, code, thresholds, notify)


def explain_text(
    settings: Settings,
    name: str,
    text: str,
    keywords: Sequence[str] = (),
    lang: str | None = None,
    limit: int = 20,
) -> TextExplanation:
    """Return the label that model `name` gives `text`, and the words that determine it."""
    model = load_model(name, settings.home)
    [masked] = mask_names([text.encode(errors="replace").decode()], keywords)
    code = resolve_common_language([model], lang, [masked])
    sentiment = SENTIMENTS[model.score([masked], [code]).labels[0]]
    words = explanation.compute_word_attributions(model, masked, code, limit)
    return TextExplanation(sentiment, words)


def rank_ngrams(
    settings: Settings,
    name: str,
    texts_path: Path | None = None,
    lang: str | None = None,
    limit: int = 20,
    notify: NoteCallback = ignore_note,
) -> dict[Sentiment, WeightedTerms]:
    """Return the strongest n-grams of each class for model `name`.

    The candidates are the frequent phrases in `texts_path`, the model's own n-grams, or AFINN.
    """
    model = load_model(name, settings.home)
    if texts_path:
        texts = list(read_lines(texts_path))
        code = resolve_common_language([model], lang, texts)
        phrases = find_frequent_phrases(texts, MAX_RANKED_PHRASES)
        return explanation.rank_phrases(model, phrases, code, limit)
    if ngrams := explanation.get_top_ngrams(model, limit):
        return ngrams
    code = validate_language_tag(lang or "en")
    if code not in model.languages or not (lexicon := load_afinn(code)):
        raise InvalidInputError(f"{name} has no n-gram list. Provide a text, or a file of `texts`.")
    notify(f"{name} has no n-gram list, so AFINN's words were scored. Set `texts` to use your own.")
    ranked = explanation.rank_phrases(model, list(lexicon), code, limit)
    return {sentiment: terms for sentiment, terms in ranked.items() if sentiment != "neutral"}


def resolve_common_language(models: Sequence[Model], lang: str | None, texts: Sequence[str]) -> str:
    """Return `lang`, the language of a monolingual model, or the majority language of `texts`."""
    fixed = {code for model in models if len(model.languages) == 1 for code in model.languages}
    code = validate_language_tag(lang) if lang else min(fixed, default=None)
    if (code := code or detect_majority_language(texts)) is None:
        raise InvalidInputError("The texts have no majority language. Set `lang`.")
    for model in models:
        if code not in model.languages:
            covered = ", ".join(sorted(model.languages))
            raise InvalidInputError(f"{model.name} covers {covered}, not {code}. Check `lang`.")
    return code

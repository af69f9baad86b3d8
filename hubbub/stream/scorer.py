"""Scores mentions with the model for their keyword and language."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hubbub.models.base import Model, get_model_id
from hubbub.models.inference import score_texts
from hubbub.polars_compat import pl
from hubbub.storage.keywords import fold_name


@dataclass(frozen=True)
class MentionScorer:
    models: Sequence[Model]  # in order of precedence
    # By folded keyword name. A tuned model takes precedence for its keyword only.
    tuned_models: Mapping[str, Model] = field(default_factory=dict)

    def score_mentions(
        self, texts: Sequence[str], tags: Sequence[str | None], keywords: Sequence[str]
    ) -> pl.DataFrame:
        """Return the frame of `score_texts` for masked `texts`, each under its keyword."""
        names = set(keywords) if self.tuned_models else ()
        tuned = {name: key for name in names if (key := fold_name(name)) in self.tuned_models}
        if not tuned:
            return score_texts(texts, tags, self.models)
        groups: dict[str | None, list[int]] = defaultdict(list)
        for row, name in enumerate(keywords):
            groups[tuned.get(name)].append(row)
        frames = [
            score_texts([texts[i] for i in rows], [tags[i] for i in rows], self._get_models(key))
            for key, rows in groups.items()
        ]
        return pl.concat(frames)[np.concatenate(list(groups.values())).argsort()]

    def get_model_ids(self, folded_keyword: str | None = None) -> dict[str, str]:
        """Map each covered language to the id of the model that scores it."""
        models = reversed(self._get_models(folded_keyword))
        return {lang: str(get_model_id(model)) for model in models for lang in model.languages}

    def _get_models(self, folded_keyword: str | None) -> Sequence[Model]:
        return [self.tuned_models[folded_keyword], *self.models] if folded_keyword else self.models

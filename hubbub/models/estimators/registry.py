"""Maps method names to estimator classes, and validates their options."""

from collections.abc import Mapping
from pkgutil import resolve_name

import msgspec

from hubbub.errors import InvalidInputError
from hubbub.models.estimators.base import Estimator
from hubbub.models.optional_dependencies import import_optional

# Import paths within this package. They are imported on first use.
ESTIMATORS = {
    "plusminus": "plusminus:PlusMinus",
    "lexicon-logreg": "lexicon_logreg:LexiconLogReg",
    "logreg": "logreg:LogReg",
    "svm": "svm:Svm",
    "skipgram": "skipgram:SkipGram",
    "xgboost": "boosted_trees:BoostedTrees",
    "cnn": "cnn:Cnn",
    "fast": "fast:FastEstimator",
    "fast-adapted": "fast:FastAdaptedEstimator",
}


def find_serialized_class(name: str) -> type[Estimator] | None:
    """Return the class for a model file's method, or None. No other class can be loaded."""
    import_path = (ESTIMATORS | {"huggingface": "huggingface:HuggingFaceEstimator"}).get(name)
    return resolve_name(f"hubbub.models.estimators.{import_path}") if import_path else None


def get_estimator_class(name: str) -> type[Estimator]:
    if name not in ESTIMATORS or (estimator_class := find_serialized_class(name)) is None:
        raise InvalidInputError(
            f"There is no method {name!r}. Choose from {', '.join(ESTIMATORS)}."
        )
    return estimator_class


def accepts_lexicon(name: str) -> bool:
    return "lexicon" in get_estimator_class(name).__struct_fields__


def get_option_names(name: str) -> list[str]:
    fields = get_estimator_class(name).__struct_fields__
    return [field for field in fields if field not in ("lang", "lexicon") and field[-1] != "_"]


def create_estimator(
    name: str,
    lang: str,
    options: Mapping[str, object] | None = None,
    lexicon: Mapping[str, float] | None = None,
) -> Estimator:
    """Return an unfitted estimator. Values in `options` may be strings."""
    for module, extra in get_estimator_class(name).required_modules.items():
        import_optional(module, extra)
    fields: dict[str, object] = {"lang": lang}
    for option, value in (options or {}).items():
        if option not in get_option_names(name):
            known = ", ".join(get_option_names(name))
            raise InvalidInputError(f"{name} has no option {option!r}. Its options are: {known}.")
        try:
            msgspec.convert({"lang": lang, option: value}, get_estimator_class(name), strict=False)
        except msgspec.ValidationError as error:
            reason = str(error).partition(" - at")[0].replace("`", "")
            raise InvalidInputError(f"{option}={value} is invalid for {name}. {reason}.") from None
        fields[option] = value
    if lexicon:
        if not accepts_lexicon(name):
            lexicon_methods = ", ".join(filter(accepts_lexicon, ESTIMATORS))
            raise InvalidInputError(
                f"{name} uses no lexicon. Omit `lexicon`, or use {lexicon_methods}."
            )
        fields["lexicon"] = lexicon
    return msgspec.convert(fields, get_estimator_class(name), strict=False)

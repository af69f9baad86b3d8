import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.models.features import emoticons
from hubbub.models.features.lexicons import preprocess_lexicon
from hubbub.models.features.preprocessing import get_pipeline


@pytest.mark.parametrize(
    ("lang", "text", "tokens"),
    [
        ("ru", "Мне НЕ понравились 2 фильма, https://example.org/a", "не_понравиться фильм"),
        ("ru", "@user это хорошо, спасибо!", "хорошо спасибо"),
        ("ru", "Актёры и актеры 😡 не", "актер актер 😡 не"),
        ("de", "RT @fan: Die #Filme sind nicht gut..... http://t.co/x",
         "<mention> : film nich gut ... <link>"),
        ("de", "3 Karten für 4K <3 8-) 12,50", "kar 4k <3 8-)"),
        ("de", "Kino RT", "kino rt"),
        ("en", "LOVED it!!! 😍 @user https://example.org/bad", "love it :)"),
        ("en", "Doesn’t work😡 :-(", "doesnt work :( :("),
        ("en", "note:done <30 a@b.c", "note done 30 a b c"),
        ("fr", "L'histoire merveilleuse", "l histoir merveil"),
        ("hi", "बहुत अच्छी।", "बहुत अच्छी"),
        ("ja", "最高 ok", "最 高 ok"),
    ],
)  # fmt: skip
def test_pipelines_tokenize_each_language(lang, text, tokens):
    assert get_pipeline(lang)(text) == tokens.split()


@given(st.text(), st.sampled_from(["en", "de", "ru", "tr"]))
def test_tokens_are_never_empty_and_contain_no_space(text, lang):
    assert all(token and " " not in token for token in get_pipeline(lang)(text))


def test_a_lexicon_is_stemmed_and_deduplicated():
    lexicon = {"loved": 3, "loves": 2, "does not work": -3, "a+": 2, ":-(": -2}
    assert preprocess_lexicon(lexicon, "en", 4) == {"love": 2.5, "doe not work": -3, ":(": -2}


@pytest.mark.parametrize(
    ("text", "polarity"),
    [("ура))", 1), ("увы((", -1), ("ok :D", 1), ("no 😭", -1), ("plain (aside)", 0)],
)
def test_emoticons_are_read_and_removed(text, polarity):
    assert emoticons.get_polarity(text) == polarity
    assert emoticons.get_polarity(emoticons.remove_emoticons(text)) == 0

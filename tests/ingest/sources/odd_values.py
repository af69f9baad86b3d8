"""Values that no field should hold, and that a server may send all the same."""

from hypothesis import strategies as st

ODD_VALUES = [
    *(None, True, -1, 0, 2**63, 10**30, 1e308, float("nan"), [], {}, [None], [[1]], {"a": 1}),
    *("", "\0", "#Nimbus \0", "#Nimbus \ud83d", '#Nimbus \\."\r\n\\N', "#Nimbus \u202e\uffff"),
    *("#Nimbus &#0; &#xD800; &#99999999;", "#Nimbus " + "x" * 3000, "9" * 5000),
    *("2027-01-01T00:00:00+16:00", "2026-02-30T00:00:00Z", "2026-01-01T00:00:00-23:59"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "1e999"),
]
_TEXTS = st.text(st.characters() | st.sampled_from('\0\ud83d\\"\r\n<&'), max_size=20)
_VALUES = st.sampled_from(ODD_VALUES) | st.integers() | _TEXTS | _TEXTS.map("#Nimbus {}".format)


def build_overrides_strategy(field_paths):
    return st.dictionaries(st.sampled_from(field_paths), _VALUES, min_size=1, max_size=3)

"""Emoticons and emoji that have a polarity."""

import re

POSITIVE_EMOJI = (
    "😀😁😂🤣😃😄😅😆😉😊😋😌😍🥰😘😗😙😚☺🙂🤗🤩😎😇😛😜😝🥳😸😹😺😻❤♥🧡💛💚💙"
    "💜🤍💕💖💗💘💓💞👍👏👌🙌🎉🥂🏆"
)
NEGATIVE_EMOJI = "☹🙁😒😓😔😕😖😞😟😠😡🤬😢😣😤😥😦😧😨😩😫😭😰😱😿😾🙄🤢🤮🤦💔👎🖕💩👿"

# The lookaheads exclude "note:done", "<30" and "http://".
POSITIVE_PATTERN = re.compile(
    rf"[:;=][-^o]?(?:[)\]]+|[dp*]+(?!\w))|\bx-?d+\b|<3+(?!\d)|\^_*\^|[{POSITIVE_EMOJI}]",
    re.IGNORECASE,
)
NEGATIVE_PATTERN = re.compile(
    rf"[:;=]['’]?-?(?:[(\[]+|[/\\|](?![/\\\w]))|</3|-_+-|[{NEGATIVE_EMOJI}]"
)

# Bare brackets, as in Russian "спасибо))", and emoticons with no clear polarity: "o_O", "*_*".
_OTHER_EMOTICONS = re.compile(r"[()]+|\b[oо0]_+[oо0]\b|\*[_-]*\*", re.IGNORECASE)


def normalize_emoticons(text: str) -> str:
    """Replace every emoticon and emoji that has a polarity with ":)" or ":("."""
    return NEGATIVE_PATTERN.sub(" :( ", POSITIVE_PATTERN.sub(" :) ", text))


def get_polarity(text: str) -> int:
    """Return the sign of the emoticons' total polarity. An unpaired bracket counts as one."""
    plain = normalize_emoticons(text)
    balance = plain.count(")") - plain.count("(")
    return (balance > 0) - (balance < 0)


def remove_emoticons(text: str) -> str:
    return _OTHER_EMOTICONS.sub(" ", NEGATIVE_PATTERN.sub(" ", POSITIVE_PATTERN.sub(" ", text)))

"""The corpora hold few emoji, so each rare one is read as a common one of the same tone."""

_EQUIVALENT_EMOJI = {
    "😡": "😠🤬😤👿😾💢🖕👎🤮🤢💩😒🙄🤦🤡🗑",
    "😢": "😞😔😟😕🙁☹😣😖😫😩😥😓😰😨😧😦😿💔",
    "😍": "🥰🤩😻😘💖💗💓💞💕💘💝💙💚💛💜🧡🤍🩷🫶♥❣",
    "😊": "☺🙂😀😃😄😁🤗😇😋😺😸🥳",
    "👍": "👌🙌💯",
}
EMOJI_REPLACEMENTS = {rare: common for common, alike in _EQUIVALENT_EMOJI.items() for rare in alike}

"""X's published prices. Whether it bills the authors that come with a post is not published."""

DOLLARS_PER_POST = 0.005
DOLLARS_PER_AUTHOR = 0.010


def estimate_dollars(post_count: int) -> tuple[float, float]:
    """Return the price of `post_count` posts without their authors, and with them."""
    low = post_count * DOLLARS_PER_POST
    return round(low, 2), round(low + post_count * DOLLARS_PER_AUTHOR, 2)

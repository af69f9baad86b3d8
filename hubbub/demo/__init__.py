"""A made-up film launch, for trying Hubbub with no network and no keys."""

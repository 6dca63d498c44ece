"""One queue of all that needs a person. It is worked out from the rest, so an item goes when its cause does."""

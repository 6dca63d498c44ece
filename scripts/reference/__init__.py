"""The pages under docs/reference, which are made from the code."""

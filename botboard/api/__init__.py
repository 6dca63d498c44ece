"""The JSON API. Each module declares its routes, and `catalog` gathers them."""

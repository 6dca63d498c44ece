"""A board as a year of use would leave it, and what each route and page costs there."""

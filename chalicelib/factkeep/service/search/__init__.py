"""Finding facts by keywords and by meaning. Importing this package loads no model and no numpy."""

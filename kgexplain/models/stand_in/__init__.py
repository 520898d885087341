"""A stand-in: the grounded terms, fitted to another model's scores or lists."""

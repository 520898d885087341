"""Long work: background jobs, and tasks shared among processes or a cluster."""

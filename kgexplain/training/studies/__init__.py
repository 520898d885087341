"""Studies: settings × seeds on one dataset.

`ready` and `planning` make a `Study`, `running` sends its trials to the executor, `store` keeps
them in DuckDB and `results` sums them up. Only `trial` and `graph_task` train anything.
"""

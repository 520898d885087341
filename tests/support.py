"""Small builders that tests share."""

import json
import os
import subprocess
import sys
import tempfile
from unittest import mock

import pandas as pd


def dataset_of(interactions, triples=None, name="made", **options):
    """Import frames or lists of tuples in a scratch workspace, and return the Dataset."""
    from kgexplain.data.importing.pipeline import import_dataset
    from kgexplain.data.store import load_dataset

    if isinstance(interactions, list):
        interactions = pd.DataFrame(interactions, columns=["user", "item", "split"][: len(interactions[0])])
    if isinstance(triples, list):
        triples = pd.DataFrame(triples, columns=["head", "relation", "tail"])
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, KGEXPLAIN_HOME=home):
        import_dataset(name, interactions=interactions, triples=triples, **options)
        return load_dataset(name)


def command(*arguments, **options):
    """Run `kgexplain` in a process of its own."""
    line = [sys.executable, "-m", "kgexplain", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


def command_json(*arguments):
    done = command(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)

import pytest

from kgexplain.data.importing.pipeline import import_dataset
from kgexplain.data.store import dataset_info, open_file


class Imported:
    """The report of an import, and the stored rows as an analyst would query them."""

    def __init__(self, report):
        self.report = report
        self.info = dataset_info(report.name, report.fingerprint)

    def sql(self, query):
        with open_file(self.info.path, self.info.name) as con:
            return con.execute(query).fetchall()

    def column(self, query):
        return [row[0] for row in self.sql(query)]

    @property
    def pairs(self):
        return set(self.sql("SELECT user, item FROM interactions"))

    @property
    def aside(self):
        return self.sql("SELECT file, line, reason FROM set_aside")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def imported(write):
    """Import as "shop". A table given as text or bytes is first saved as KIND.csv."""

    def imported(folder=None, **arguments):
        for kind in ("interactions", "triples", "items", "entities", "links"):
            table = arguments.get(kind)
            if isinstance(table, bytes) or (isinstance(table, str) and "\n" in table):
                arguments[kind] = write(f"{kind}.csv", table)
        report = import_dataset("shop", folder, **arguments)
        assert all(t.rows == t.kept + t.merged + t.set_aside and t.merged >= 0 for t in report.tallies)
        return Imported(report)

    return imported

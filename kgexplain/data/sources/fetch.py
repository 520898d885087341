"""Public datasets. Their terms forbid bundling them, so they are downloaded for the user."""

import hashlib
import shutil
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from kgexplain import workspace
from kgexplain.data.importing.options import Progress
from kgexplain.data.importing.pipeline import import_dataset
from kgexplain.data.report import ImportReport
from kgexplain.data.sources.movielens import movielens_tables
from kgexplain.errors import Hint, KgexplainError, NotFoundError

_TIMEOUT = 20  # seconds without an answer
_LARGEST_FILE = 50 * 10**6  # bytes; the real ones are under 2 MB

_RECBOLE = (
    "https://raw.githubusercontent.com/RUCAIBox/RecBole/"
    "7b02be5ec80a88310f2d04a27a82adfcbb5dc211/recbole/dataset_example/ml-100k"
)
_RKGE = (
    "https://raw.githubusercontent.com/sunzhuntu/Recurrent-Knowledge-Graph-Embedding/"
    "e24252e4850d18aa70a7c8847dbe01819711b07d/data/ml"
)
_MKR = "https://raw.githubusercontent.com/hwwang55/MKR/d6bb77c426960bc04f5d88c39f09d87a844776b4/data/music"
_HETREC = (
    "https://raw.githubusercontent.com/andlzanon/lod-personalized-recommender/"
    "425fcc0c3b2946e081ba0b4ef0c101adc93e0ba1/datasets/hetrec2011-lastfm-2k"
)
_DBBOOK = (
    "https://raw.githubusercontent.com/laowangzi/CIKGRec/"
    "4cd310f605e8857883a508170e6753dcb05c4e98/data/dbbook2014"
)


@dataclass(frozen=True)
class PublicDataset:
    about: str
    credit: str
    terms: str
    files: dict[str, str]  # address -> SHA-256
    tables: Callable[[Path], dict[str, Any]] = lambda folder: {"folder": folder}  # for `import_dataset`


SOURCES = {
    "movielens-100k": PublicDataset(
        about="Film ratings by 943 people, with each film's genres, directors and leading actors. "
        "The 7 films without facts, and their 25 ratings, are left out.",
        credit="MovieLens-100K by GroupLens; IMDb facts collected by Sun et al. (RKGE, RecSys 2018).",
        terms="For research, with credit; no commercial use or redistribution. "
        "The copy of the IMDb facts states no licence.",
        files={
            f"{_RECBOLE}/ml-100k.inter": ("4edb74e2a81178c2ba9ff381495f754f996c4aea351b1272ca36b43da0935eff"),
            f"{_RECBOLE}/ml-100k.item": ("51d7cdf777ce5c0f5b32c1d947a4a81fe07d75e78abbe761e0cd4d0756064532"),
            f"{_RKGE}/auxiliary.txt": ("9ebc9fd127ae941926deeae2ec4f02693d3d68dd9debdf0cc63f2587d44908d3"),
        },
        tables=movielens_tables,
    ),
    "lastfm": PublicDataset(
        about="The artists that 1,872 people listened to, with the knowledge graph of the MKR paper. "
        "Only artists have names.",
        credit="Last.FM listening data from HetRec 2011; the graph by Wang et al. (MKR).",
        terms="For research, with credit; no commercial use.",
        files={
            f"{_MKR}/item_index2entity_id.txt": (
                "496475ddc39b0e15956c58b86d0566bce96bf51c7daaa49d66bc1b9fefaeef1a"
            ),
            f"{_MKR}/kg.txt": ("aa899f22a7a3b313e0baa22113fcd5fa040675fde44822152afed9900d33325f"),
            f"{_MKR}/user_artists.dat": ("254272fa721c3935e8be286d28c051b206844307128698ab4eaa41d483379416"),
            f"{_HETREC}/artists.dat": ("c173881362c6b28551368fecb3c0be5a6a30a6cd859e1f5775413dfe46d48648"),
        },
    ),
    "dbbook": PublicDataset(
        about="The books that 5,576 people liked, with facts from DBpedia.",
        credit="DBbook from the ESWC 2014 challenge; facts from DBpedia.",
        terms="For research, with credit. This copy states no licence.",
        files={
            f"{_DBBOOK}/train.txt": ("b0f05abb83ae5d0191dc150e345b9e6e2b0b312804fc30a267865f89b96432da"),
            f"{_DBBOOK}/test.txt": ("367246e3d57d14eb75b8a785c84bbb6b483052bf4ba093063777ddaa8faa93ca"),
            f"{_DBBOOK}/kg_final.txt": ("66d939630bf4ccd634fde0107ec9a139daac00d1216c06d25e1b36517b2d2881"),
            f"{_DBBOOK}/user_list.txt": ("525de87ab9ae769a241772ab84b9ada824b097b7ac3c6ad1d8519cda359d2b1e"),
            f"{_DBBOOK}/item_list.txt": ("93971e659178ba7bbd5fb67dc83965dec8e64159da60a71e0d42c30721b34005"),
            f"{_DBBOOK}/entity_list.txt": (
                "f637cdb5b49d75cab0aa977c3d6d2ac8b0e81a730f731ef12b0a168e99778ccf"
            ),
            f"{_DBBOOK}/relation_list.txt": (
                "05f1ec2fa07a232b442184ef2473dc5c356d536ecf04d3bd021f195fdc198cf3"
            ),
        },
    ),
}


def source(name: str) -> PublicDataset:
    if name not in SOURCES:
        raise NotFoundError(f"There is no public dataset {name!r}. Choose from {', '.join(SOURCES)}.")
    return SOURCES[name]


def fetch(
    name: str, from_folder: Path | str | None = None, progress: Progress | None = None, **options: Any
) -> ImportReport:
    """Download a public dataset, or take its files from `from_folder`, and import it under its name.

    `options` are those of `import_dataset`.
    """
    dataset, report = source(name), progress or (lambda *_: None)
    downloads = workspace.folder("downloads") / name
    for number, (address, checksum) in enumerate(dataset.files.items()):
        target = downloads / address.rpartition("/")[2]
        if from_folder is None and target.is_file() and _checksum(target) == checksum:
            continue
        report(
            0.7 * number / len(dataset.files), f"{'Copying' if from_folder else 'Downloading'} {target.name}"
        )
        with workspace.whole_file(target) as draft:
            if from_folder is None:
                draft.write_bytes(_download(name, address))
            else:
                shutil.copyfile(_local(Path(from_folder).expanduser() / target.name, address), draft)
            if _checksum(draft) != checksum:
                raise KgexplainError(
                    f"{target.name} from {from_folder or address} is not the expected file: "
                    f"its SHA-256 is {_checksum(draft)}, not {checksum}. Nothing was imported."
                )
    return import_dataset(
        name,
        **dataset.tables(downloads),
        **options,
        notes={"about": dataset.about, "credit": dataset.credit, "terms": dataset.terms},
        progress=lambda done, message: report(0.7 + 0.3 * done, message),
    )


def _download(name: str, address: str) -> bytes:
    try:
        with urllib.request.urlopen(address, timeout=_TIMEOUT) as response:
            return response.read(_LARGEST_FILE)
    except (OSError, HTTPException) as error:
        cause = f"the server answered {error.code}" if isinstance(error, HTTPError) else "are you offline?"
        addresses = "".join(f"\n  {each}" for each in SOURCES[name].files)
        raise KgexplainError(
            f"Could not download {address.rpartition('/')[2]}: {cause} ({getattr(error, 'reason', error)}). "
            f"Try again, or put these files in a folder:{addresses}\n",
            Hint("import them from there", "from_folder"),
        ) from error


def _local(path: Path, address: str) -> Path:
    if not path.is_file():
        raise KgexplainError(f"There is no {path.name} in {path.parent}. It comes from {address}")
    return path


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

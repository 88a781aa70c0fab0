"""What a release has stored in users' databases cannot change, so neither may these files."""

from hashlib import sha256

import pytest

from spanfit import __version__
from tests.stored import make

ROOT = make.FOLDER.parent.parent
CHECKSUMS = {
    "migrations/versions/0001_initial.py": (
        "a6a4eacb3f91daf7949dc800418dff6ad31ba0a8a6df88a93ba31013f0ee40bf"
    ),
    "migrations/versions/0002_sign_ins_and_checksums.py": (
        "e9fef973272e3ddad947c3fd78c9b51b938f17fc93f5388cd9de6a6d3a2140a3"
    ),
    "migrations/versions/0003_row_ids.py": (
        "56a2ff184b227932c9a220330b8c95c05fed88b8c45357e43f7ef25fd2bb6565"
    ),
    "migrations/versions/0004_sources.py": (
        "d2aa1af5c27231b5540b3ea6e22b4cf5374885cb37579ae3603916f1686de4d6"
    ),
    "migrations/versions/0005_patches.py": (
        "2db4f5478d35a508a53100d021af38c65a3d0b3ff5ca6e18739751cb34b132b2"
    ),
    "migrations/versions/0006_live_traffic.py": (
        "40d40759434b5c40db37c8f96444cdf9a9921f7120f75c50455eae2b10bbcc4c"
    ),
    "migrations/versions/0007_prefixes.py": (
        "6d1056ac54cce489202c3f12259abd9a9955d953026f2505a38e816ed446ab2c"
    ),
    "tests/stored/0.1.0.db.gz": "c1dc7353b4d68a37d9f7cc4443a593fb8872a6fe34bfb205ce97f228f3d1ca1b",
    "tests/stored/0.1.0.json": "32d85c4c4f5fa3f9c7f80e6422655416ba93fa6f591677539b31d5ac08f78706",
    "tests/stored/0.2.0.db.gz": "43992988c1595e4fd18693d96be886ff1c211edfad9681c41b02644eab0af703",
    "tests/stored/0.2.0.json": "b2d2b34229a323a49bc65e7e2ef0d248b2a1726b8208f8df664d9b6ba5536447",
    "tests/stored/postgres/0.1.0.json": (
        "171af7265f7e1193f2e90b49943ab439f0e9a3c684a91ec8df4b8fffe01b1aa2"
    ),
    "tests/stored/postgres/0.1.0.sql.gz": (
        "a4f59550a85a1d11cdc38ff73bc15dfb6763b84d32f27721198e168d8182224a"
    ),
    "tests/stored/postgres/0.2.0.json": (
        "abe34d7bf8738cdda0094ca90ad588c8b2cf0d27ef387de6ed6fb9dde8d6167e"
    ),
    "tests/stored/postgres/0.2.0.sql.gz": (
        "a2c004253e3e3e0fc9e1e67f6eaf1b00030a90b9b1169c19d7f8193bc4160a57"
    ),
}


@pytest.mark.parametrize("file", CHECKSUMS)
def test_a_released_file_is_unchanged(file):
    checksum = sha256((ROOT / file).read_bytes()).hexdigest()
    assert checksum == CHECKSUMS[file], "Restore this file, and write a new migration."


def test_a_stored_release_is_not_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(make, "FOLDER", tmp_path)
    (stored := tmp_path / f"{__version__}.db.gz").write_text("released")
    with pytest.raises(SystemExit, match="is stored already"):
        make.main()
    assert stored.read_text() == "released"

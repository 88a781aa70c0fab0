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
    "tests/stored/0.1.0.db.gz": "c1dc7353b4d68a37d9f7cc4443a593fb8872a6fe34bfb205ce97f228f3d1ca1b",
    "tests/stored/0.1.0.json": "32d85c4c4f5fa3f9c7f80e6422655416ba93fa6f591677539b31d5ac08f78706",
    "tests/stored/postgres/0.1.0.json": (
        "171af7265f7e1193f2e90b49943ab439f0e9a3c684a91ec8df4b8fffe01b1aa2"
    ),
    "tests/stored/postgres/0.1.0.sql.gz": (
        "a4f59550a85a1d11cdc38ff73bc15dfb6763b84d32f27721198e168d8182224a"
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

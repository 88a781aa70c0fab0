"""A version's two blobs: what to store of them, and reading them as they were stored."""

from hashlib import sha256
from typing import NamedTuple

from sqlalchemy.orm import Session

from spanfit.errors import DamagedError
from spanfit.modeling.artifact.stored import Artifact
from spanfit.registry.db import patches
from spanfit.registry.db.patches import Base, Packed, Unpacked
from spanfit.registry.db.schema import Model, Version


class Bases(NamedTuple):
    """What a refresh of a version is stored as patches on."""

    version_id: int
    weights: Base
    fingerprint: Base


def pack(artifact: Artifact, bases: Bases | None) -> tuple[Packed, Packed]:
    """The weights and the fingerprint; of a refresh, less what they share with its parent's.

    A full training shares nothing, so that no bytes of a version with erased rows can live on in a
    clean one.
    """
    if bases is None or artifact.summary["mode"] != "refresh":
        return Packed(artifact.weights), Packed(artifact.fingerprint)
    return (
        patches.pack(artifact.weights, bases.weights),
        patches.pack(artifact.fingerprint, bases.fingerprint),
    )


def weights(session: Session, version: Version) -> bytes:
    return _weights(session, version).value


def load(session: Session, version: Version) -> Artifact:
    return load_with_bases(session, version)[0]


def load_with_bases(session: Session, version: Version) -> tuple[Artifact, Bases]:
    network, fingerprint = _weights(session, version), patches.read(session, version.fingerprint_id)
    size = patches.stored_size(session, version.weights_id, version.fingerprint_id)
    if fingerprint is None or size != version.size:
        raise _damaged(session, version, "its record of its rows does not match its checksum")
    artifact = Artifact(version.number, network.value, fingerprint.value, version.summary)
    return artifact, Bases(version.id, network.next_base, fingerprint.next_base)


def can_predict(session: Session, version: Version) -> bool:
    try:
        weights(session, version)
    except DamagedError:
        return False
    return True


def _weights(session: Session, version: Version) -> Unpacked:
    found = patches.read(session, version.weights_id)
    if found is None or sha256(found.value).hexdigest() != version.sha256:
        raise _damaged(session, version, "its weights do not match their checksum")
    return found


def _damaged(session: Session, version: Version, fault: str) -> DamagedError:
    model = session.get_one(Model, version.model_id).name
    return DamagedError(
        "version_damaged",
        f"Version {version.number} of model {model!r} is damaged: {fault}. "
        "Train or retrain the model, roll it back, or restore a backup.",
    )

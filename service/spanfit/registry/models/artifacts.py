"""A version's two blobs: what to store of them, and reading them as they were stored."""

from hashlib import sha256

from sqlalchemy.orm import Session

from spanfit.errors import DamagedError
from spanfit.modeling.artifact.stored import Artifact
from spanfit.registry.db import patches
from spanfit.registry.db.patches import Packed
from spanfit.registry.db.schema import Model, Version


def pack(session: Session, artifact: Artifact, refreshed: Version | None) -> tuple[Packed, Packed]:
    """The weights and the fingerprint, less what they have in common with the version `refreshed`.

    A full training shares nothing, so that no bytes of a version with erased rows can live on in a
    clean one.
    """
    if refreshed is None:
        return Packed(artifact.weights), Packed(artifact.fingerprint)
    return (
        patches.pack(session, artifact.weights, refreshed.weights_id),
        patches.pack(session, artifact.fingerprint, refreshed.fingerprint_id),
    )


def weights(session: Session, version: Version) -> bytes:
    data = patches.read(session, version.weights_id)
    if data is None or sha256(data).hexdigest() != version.sha256:
        raise _damaged(session, version, "its weights do not match their checksum")
    return data


def load(session: Session, version: Version) -> Artifact:
    network, fingerprint = weights(session, version), patches.read(session, version.fingerprint_id)
    size = patches.stored_size(session, version.weights_id, version.fingerprint_id)
    if fingerprint is None or size != version.size:
        raise _damaged(session, version, "its record of its rows does not match its checksum")
    return Artifact(version.number, network, fingerprint, version.summary)


def can_predict(session: Session, version: Version) -> bool:
    try:
        weights(session, version)
    except DamagedError:
        return False
    return True


def _damaged(session: Session, version: Version, fault: str) -> DamagedError:
    model = session.get_one(Model, version.model_id).name
    return DamagedError(
        "version_damaged",
        f"Version {version.number} of model {model!r} is damaged: {fault}. "
        "Train or retrain the model, roll it back, or restore a backup.",
    )

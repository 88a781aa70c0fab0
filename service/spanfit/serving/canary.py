"""Which requests a canary answers: by their first id under capture, and otherwise by their body."""

from hashlib import blake2b

from spanfit.serving.loaded import LoadedRoute
from spanfit.tables.prediction_input.batches import Batch


class ForCanaryError(Exception):
    """The request is to be read again, as the canary reads it."""


def check(route: LoadedRoute, body: bytes, batch: Batch) -> None:
    """Called with a request's first batch. Raises if the canary is to answer.

    A larger share only adds requests to it, and each canary meets others.
    """
    assert route.canary
    id = route.version.capture and route.version.capture.first_id(batch)
    digest = blake2b(id.encode() if id else body, digest_size=8, salt=b"%d" % route.canary.number)
    if int.from_bytes(digest.digest()) < route.share * 2**64:
        raise ForCanaryError

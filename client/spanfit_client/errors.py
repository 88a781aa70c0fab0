"""What the client raises, and warns of."""

from spanfit_client.records import Job


class SpanfitError(Exception):
    """`code` is stable, for programs, and `detail` is for people. No answer has no `status`."""

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail, status)
        self.code, self.detail, self.status = code, detail, status

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class JobError(SpanfitError):
    """A job failed, was cancelled, or was not promoted as `require` asked."""

    job: Job


class SpanfitWarning(UserWarning):
    """Something that the service guessed, skipped or imputed."""

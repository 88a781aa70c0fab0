"""A client for Spanfit. It translates frames and waits for jobs; every rule is the service's."""

from spanfit_client.client import Spanfit
from spanfit_client.errors import JobError, SpanfitError, SpanfitWarning
from spanfit_client.records import Dataset, Job, Version

__all__ = ["Dataset", "Job", "JobError", "Spanfit", "SpanfitError", "SpanfitWarning", "Version"]

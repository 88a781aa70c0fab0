"""A user's whole job, through the package that openapi-python-client generates."""

import sys
from io import BytesIO
from pathlib import Path

from generated import AuthenticatedClient, models
from generated.api.datasets import append_rows, upload_dataset
from generated.api.models import describe_model
from generated.api.predictions import predict
from generated.api.training import train_model
from generated.api.versions import describe_version
from generated.types import File

NAME = "python"
LEAVER = {"tenure": 1, "contract": "monthly", "charge": 110, "support_calls": 6}
STAYER = {"tenure": 70, "contract": "two-year", "charge": 25, "support_calls": 0}

url, key, table = sys.argv[1:]
client = AuthenticatedClient(url, key, raise_on_unexpected_status=True)
csv = Path(table).read_bytes()

for body in (File(BytesIO(csv)), models.TableForm(File(BytesIO(csv), "churn.csv"))):
    assert upload_dataset.sync(NAME, client=client, body=body).rows == 1000

row = models.Row.from_dict({"customer": "new", **LEAVER, "Churn": "Yes"})
assert append_rows.sync(NAME, client=client, body=models.Table([row])).changes.added == 1

spec = models.SpecRequest(dataset=NAME, target="Churn")
job = train_model.sync(NAME, client=client, body=spec, wait=55)
assert isinstance(job.result.metrics, models.Metrics)
assert job.result.metrics.accuracy > 0.6

version = describe_version.sync(NAME, "champion", client=client)
assert version.metrics.accuracy == job.result.metrics.accuracy
assert [each.class_ for each in version.metrics.per_class] == ["No", "Yes"]

rows = models.Table([models.Row.from_dict(LEAVER), models.Row.from_dict(STAYER)])
assert predict.sync(NAME, client=client, body=rows).predictions == ["Yes", "No"]

assert describe_model.sync("absent", client=client).code == "model_not_found"

"""A user's whole job, through `spanfit-client` with nothing installed but its own dependencies."""

import sys
from importlib.resources import files
from importlib.util import find_spec

from spanfit_client import Spanfit

assert not any(map(find_spec, ("spanfit", "numpy", "pandas", "polars")))
assert (files("spanfit_client") / "py.typed").is_file()

url, key, table = sys.argv[1:]
with Spanfit(url, key) as spanfit:
    assert spanfit.upload("installed", table)["rows"] == 1000
    version = spanfit.train("installed", dataset="installed", target="Churn")
    assert version["metrics"]["accuracy"] > 0.6
    leaver = {"tenure": 1, "contract": "monthly", "charge": 110, "support_calls": 6}
    assert spanfit.predict("installed", leaver)["prediction"] == "Yes"

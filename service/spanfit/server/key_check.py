"""Prints how many keys are valid, for a process that must not connect to the database itself."""

import os

from spanfit import logs
from spanfit.registry.access import keys
from spanfit.registry.db.database import Database

if __name__ == "__main__":
    logs.configure()
    callers = keys.callers(Database(os.environ["SPANFIT_DATABASE"]))
    print(sum(caller is not None for caller in callers.values()))

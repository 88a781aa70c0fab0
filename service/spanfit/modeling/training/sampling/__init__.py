"""Which rows a job holds in memory, and what it knows of the others."""

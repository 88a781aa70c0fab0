"""Job records, schedules and worker nodes."""

"""One job: check the settings, fit, test, export and record. It knows none of the tasks."""

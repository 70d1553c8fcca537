"""Builds the Lambda package, and runs one AWS stack for each tenant: `python -m infra`."""

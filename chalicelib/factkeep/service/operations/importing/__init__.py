"""Importing batches of plain records. docs/import-export.md describes the exchange."""

"""The local server: the handler that Lambda runs, behind uvicorn."""

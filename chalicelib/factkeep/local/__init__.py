"""The app that Lambda runs, on one machine: behind uvicorn, or inside the caller's process."""

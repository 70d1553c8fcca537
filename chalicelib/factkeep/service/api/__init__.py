"""Routes, MCP and OpenAPI: the only code that imports chalice."""

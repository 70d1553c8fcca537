"""Finding what was said. Of these modules, only `searcher` loads without numpy."""

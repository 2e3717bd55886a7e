"""Downloads, caches, tables and safe writes."""

"""Link prediction that does not favour pairs from the same sensitive group."""

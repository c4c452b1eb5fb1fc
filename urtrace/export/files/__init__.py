"""A trace as files for other tools: Perfetto, Chrome JSON, Parquet and CSV."""

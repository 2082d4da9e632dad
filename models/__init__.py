"""The networks, their training, and the scoring of jets. It reads parquet only."""

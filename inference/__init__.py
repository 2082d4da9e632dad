"""From scores to results: the metrics and the audit."""

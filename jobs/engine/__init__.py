"""Tasks, the store of their results, and where they run. Nothing here knows any physics."""

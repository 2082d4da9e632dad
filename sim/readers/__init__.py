"""A reader for each file format. All give the event record of `core/events.py`."""

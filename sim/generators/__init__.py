"""Drivers of the event generators."""

"""Machines over time: their normal, their alarms and the record of both."""

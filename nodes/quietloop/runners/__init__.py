"""Runners move data and time between the roles: in one process, or in five over MQTT."""

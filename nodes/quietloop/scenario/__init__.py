"""Scenarios: TOML files, validated into parts and settings."""

from quietloop.scenario.loading import load
from quietloop.scenario.model import Scenario

__all__ = ["Scenario", "load"]

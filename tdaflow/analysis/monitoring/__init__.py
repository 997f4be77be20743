"""Scores, alerts and events over time."""

from tdaflow.analysis.monitoring.alerts import monitor
from tdaflow.analysis.monitoring.baseline import learn_baseline
from tdaflow.analysis.monitoring.episodes import events

__all__ = ["events", "learn_baseline", "monitor"]

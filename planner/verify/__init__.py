"""Checks of finished plans that share nothing with the analysis that made them."""

from planner.verify.arenas import verify_ports
from planner.verify.histories import verify_histories
from planner.verify.replay import verify, verify_state

__all__ = ["verify", "verify_histories", "verify_ports", "verify_state"]

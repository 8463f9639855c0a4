"""What a budget buys: of the offers that fit, the smallest within 1% of the fastest.

The offers do not depend on the budget. So a larger one can only lower the cycles that an offer must keep within, and
the smallest offer that does so is never slower. Offers are placed only as far as the choice needs.
"""

from collections.abc import Sequence

from passes.schedule.tradeoffs import NEAR_ENOUGH, is_near_enough
from planner.pipeline.graph_planner import GraphPlanner, Offer

SURE_FIT = 0.8
"""An offer whose peak is at most this share of the budget sets the pace without being placed first."""


class Choice:
    def __init__(self, budget_bytes: int) -> None:
        self.best: Offer | None = None
        self._budget_bytes = budget_bytes
        self._offers: list[Offer] = []

    def consider(self, stage: GraphPlanner) -> None:
        if self.best is None or stage.flow.least_cycles <= NEAR_ENOUGH * self.best.schedule.cycles:
            self._offers += stage.offers(self._budget_bytes)
            self.best = _best(self._offers, self._budget_bytes)


def _best(offers: Sequence[Offer], budget_bytes: int) -> Offer | None:
    for pacer in sorted(offers, key=_pace):
        if pacer.least_bytes <= SURE_FIT * budget_bytes or pacer.fits(budget_bytes):
            fast = [offer for offer in offers if offer.schedule.cycles <= NEAR_ENOUGH * _pace(pacer)]
            if best := _smallest(fast, budget_bytes):
                return best
    return None


def _pace(offer: Offer) -> int:
    """The last offer of a flow speaks for all the faster ones, which are never searched for."""
    schedule = offer.schedule
    return schedule.flow.least_cycles if is_near_enough(schedule) else schedule.cycles


def _smallest(offers: Sequence[Offer], budget_bytes: int) -> Offer | None:
    """Of those that fit. Between equals, the faster."""
    fitting = []
    for offer in sorted(offers, key=lambda offer: offer.least_bytes):
        if offer.fits(budget_bytes):
            fitting.append(offer)
            budget_bytes = offer.size_bytes
    return min(fitting, key=lambda offer: (offer.size_bytes, offer.schedule.cycles), default=None)

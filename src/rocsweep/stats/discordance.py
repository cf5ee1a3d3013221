"""Paired differences that rest on the few cases on which two models disagree.

Such a difference counts the cases that one model wins, less those that it loses. Its own variance
is too small whenever they are few, and zero if there are none.
"""

from typing import NamedTuple

import numpy as np

from rocsweep.core.types import Array, Numbers
from rocsweep.stats.limits import clopper_pearson

_ROUNDS = 9  # of the secant method, which by then has converged


class Discordance(NamedTuple):
    lead: Numbers  # wins less losses
    discordant: Numbers  # wins and losses
    cases: Numbers = np.inf  # infinite where it is not known, which is the cautious choice

    def variance(self, lead: Numbers) -> Array:
        """That of the lead, with the wins and losses that are likeliest if it is truly this."""
        losses, share = (self.discordant - self.lead) / 2, lead / self.cases
        slope = 2 * lead - self.discordant - self.lead * share
        root = np.sqrt(np.maximum(slope**2 + 8 * losses * lead * (1 - share), 0))
        return np.asarray((root - slope) / 2 + lead * (1 - share))

    def tango(self, z: Array) -> Array:
        """The limits of the lead by the score method: Tango (1998), Statistics in Medicine 17:891.

        At a lead of 0 the variance is the number of discordant cases, which is McNemar's test.
        """
        side = np.sign(z)

        def excess(reach: Array) -> Array:
            return np.asarray(reach**2 - z**2 * self.variance(self.lead + side * reach))

        room = self.cases - side * self.lead
        last = np.minimum(z**2 + np.abs(z) * np.sqrt(self.discordant), room)  # beyond the limit
        reach, before = 0.95 * last, excess(last)
        for _ in range(_ROUNDS):
            now = excess(reach)
            step = np.where(np.abs(now - before) > 1e-12, now * (reach - last) / (now - before), 0)
            last, before, reach = reach, now, reach - step
        return np.asarray(self.lead + side * reach)

    def exact_p(self) -> Array:
        """McNemar's exact test."""
        from scipy.special import betainc

        fewer = (self.discordant - np.abs(self.lead)) / 2
        tail = betainc(self.discordant - fewer, fewer + 1, 0.5)
        return np.where(self.lead == 0, 1, np.minimum(2 * tail, 1))

    def exact(self, z: Array) -> Array:
        """Limits that agree with that test, after Fay and Lumbard (2021).

        The lead is the number of discordant cases times the margin by which wins prevail.
        The exact limits of these two are propagated around a circle.
        """
        turns = np.linspace(-np.pi / 2, np.pi / 2, 19).reshape(-1, *[1] * z.ndim)
        wins, losses = (self.discordant + self.lead) / 2, (self.discordant - self.lead) / 2
        share = clopper_pearson(self.discordant, self.cases - self.discordant, z * np.sin(turns))
        margin = 2 * clopper_pearson(wins, losses, z * np.cos(turns)) - 1
        return np.asarray(np.sign(z) * np.max(np.sign(z) * self.cases * share * margin, axis=0))

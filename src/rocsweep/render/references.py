"""What each statistical method is called in a paper, and where it was published."""

from typing import NamedTuple

REFERENCES = {
    "Wilson 1927": "Wilson EB. Probable inference, the law of succession, and statistical "
    "inference. J Am Stat Assoc 1927;22:209-212.",
    "Clopper and Pearson 1934": "Clopper CJ, Pearson ES. The use of confidence or fiducial limits "
    "illustrated in the case of the binomial. Biometrika 1934;26:404-413.",
    "Simel et al. 1991": "Simel DL, Samsa GP, Matchar DB. Likelihood ratios with confidence: "
    "sample size estimation for diagnostic test studies. J Clin Epidemiol 1991;44:763-770.",
    "Mercaldo et al. 2007": "Mercaldo ND, Lau KF, Zhou XH. Confidence intervals for predictive "
    "values with an emphasis to case-control studies. Stat Med 2007;26:2170-2183.",
    "DeLong et al. 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two "
    "or more correlated receiver operating characteristic curves: a nonparametric approach. "
    "Biometrics 1988;44:837-845.",
    "Obuchowski 1997": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. "
    "Biometrics 1997;53:567-578.",
    "Newcombe 2011": "Newcombe RG. Propagating imprecision: combining confidence intervals from "
    "independent sources. Commun Stat Theory Methods 2011;40:3154-3180.",
    "Zou and Donner 2008": "Zou GY, Donner A. Construction of confidence limits about effect "
    "measures: a general approach. Stat Med 2008;27:1693-1702.",
    "Tango 1998": "Tango T. Equivalence test and confidence interval for the difference in "
    "proportions for the paired-sample design. Stat Med 1998;17:891-908.",
    "McNemar 1947": "McNemar Q. Note on the sampling error of the difference between correlated "
    "proportions or percentages. Psychometrika 1947;12:153-157.",
    "Bell and McCaffrey 2002": "Bell RM, McCaffrey DF. Bias reduction in standard errors for "
    "linear regression with multi-stage samples. Surv Methodol 2002;28:169-181.",
    "Efron 1987": "Efron B. Better bootstrap confidence intervals. J Am Stat Assoc "
    "1987;82:171-185.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y. Inference for the generalization error. Mach "
    "Learn 2003;52:239-281.",
    "Holm 1979": "Holm S. A simple sequentially rejective multiple test procedure. Scand J Stat "
    "1979;6:65-70.",
}


class Method(NamedTuple):
    words: str
    sources: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.words + (f" ({'; '.join(self.sources)})" if self.sources else "")


_DELONG, _WILSON, _MOVER = "DeLong et al. 1988", "Wilson 1927", "Zou and Donner 2008"
_BOOTSTRAP = Method("the BCa bootstrap, widened to hold the closed-form interval", ("Efron 1987",))

# By the name in a result's `method` column.
INTERVALS = {
    "wilson": Method("the score method", (_WILSON,)),
    "exact": Method("the exact binomial method", ("Clopper and Pearson 1934",)),
    "log": Method("the delta method on the log scale", ("Simel et al. 1991",)),
    "logit": Method("the delta method on the logit scale", ("Mercaldo et al. 2007",)),
    "wald": Method("the delta method"),
    "score": Method("a Wilson-type score interval on the delta-method variance", (_WILSON,)),
    "delong": Method("DeLong's method", (_DELONG,)),
    "delong-score": Method("a Wilson-type score interval on DeLong's variance", (_WILSON, _DELONG)),
    "obuchowski": Method("Obuchowski's method for clustered data", ("Obuchowski 1997",)),
    "propagated": Method(
        "the score limits of sensitivity, specificity and prevalence, propagated through the "
        "formula",
        ("Newcombe 2011",),
    ),
    "order-statistics": Method(
        "score limits combined with those of the threshold's order statistics", (_MOVER,)
    ),
    "corrected-t": Method(
        "the larger of the test-set error and the corrected resampled t",
        ("Nadeau and Bengio 2003",),
    ),
    "percentile": Method("the percentiles of the bootstrap's choices"),
    "bootstrap": _BOOTSTRAP,
}
CLUSTERS = Method(
    "the cluster jackknife, with Satterthwaite's degrees of freedom", ("Bell and McCaffrey 2002",)
)
TESTS = {
    "delong": Method("DeLong's paired test", (_DELONG,)),
    "unpaired-delong": Method("Welch's test on DeLong's variances", (_DELONG,)),
    "obuchowski": Method("Obuchowski's test", ("Obuchowski 1997",)),
    "mcnemar": Method("McNemar's exact test", ("McNemar 1947",)),
    "tango": Method("McNemar's test, with its score interval", ("McNemar 1947", "Tango 1998")),
    "propagated": Method(
        "combining both models' confidence limits with their correlation", (_MOVER, "Newcombe 2011")
    ),
    "unpaired-propagated": Method("combining both groups' confidence limits", (_MOVER,)),
    "paired-t": Method("the paired t test, widened where few cases differ", ("Tango 1998",)),
    "randomisation": Method("the paired randomisation test"),
    "bootstrap": _BOOTSTRAP,
}
HOLM = Method("Holm's method", ("Holm 1979",))


def cited_in(text: str) -> list[str]:
    return sorted(entry for name, entry in REFERENCES.items() if name in text)

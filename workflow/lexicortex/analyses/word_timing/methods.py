"""The methods of a `word-timing` analysis."""

from lexicortex.analyses.word_timing.settings import WordTiming

VU_CITATION = (
    "Vu et al. (2016). Using precise word timing information improves decoding accuracy in a "
    "multiband-accelerated multimodal reading experiment."
)
WAGNER_CITATION = (
    "Wagner and Dray (2015). Generating spatially constrained null models for irregularly spaced "
    "data using Moran spectral randomization methods. Methods in Ecology and Evolution 6, "
    "1169–1178."
)


def describe_methods(settings: WordTiming) -> tuple[str, list[str]]:
    """Return the methods paragraph for `settings`, and its citations."""
    text = " ".join([*_describe_models(settings), *_describe_scores(settings)])
    if not settings.permutations:
        return text, [VU_CITATION]
    tested = (
        f"It was tested against {settings.permutations:,} Moran spectral randomisations (Wagner "
        "and Dray 2015) on the words' sharing of sentences."
    )
    return f"{text} {tested}", [VU_CITATION, WAGNER_CITATION]


def _describe_models(settings: WordTiming) -> list[str]:
    rounded = ", rounded to the nearest volume," if settings.onsets == "rounded" else ""
    if settings.penalty is None:
        fit = "ridge regression, with each model's penalty chosen by leaving out runs"
    elif settings.penalty:
        fit = (
            f"ridge regression, with a penalty of {settings.penalty:g} times a word regressor's "
            "mean sum of squares"
        )
    else:
        fit = "least squares"
    text = [
        "Following Vu et al. (2016), each session was fitted with one regressor for each word "
        "form. In the static model a word spanned its sentence; in the dynamic model it had its "
        f"own onset{rounded} and duration.",
        "Regressors were convolved with the SPM haemodynamic response, and each run had an "
        f"unpenalised cubic drift and any confounds. The models were fitted by {fit}.",
    ]
    if settings.penalty is None:
        text.append("For F, both had a penalty of 0.1 of a word regressor's mean sum of squares.")
    if settings.common_response == "remove":
        text.append(
            "The t maps and held-out R² came from a fit with three more unpenalised regressors, "
            "for responses that all words share: any sentence, any word, and any word throughout "
            "its sentence."
        )
    if slower := [str(factor) for factor in settings.downsample if factor > 1]:
        text.append(
            f"Slower TRs were emulated by averaging windows of {' or '.join(slower)} volumes of "
            "the data and the regressors."
        )
    return text


def _describe_scores(settings: WordTiming) -> list[str]:
    meaning = "the cosine of their vectors and with " if settings.semantics else ""
    ratio = "tested against 1"
    if settings.ratio_chance == "noise":
        ratio = "set beside its value in white noise, and not tested"
    tested = f", and tested against {settings.permutations:,} permutations of the words"
    is_confusion_tested = settings.permutations and settings.confusion_test == "published"
    pairing = "participant × condition"
    if settings.group_test == "crossed-t":
        pairing = (
            "participants, with their conditions averaged and, for accuracy, with the variance "
            "that they share through the words included"
        )
    return [
        f"Every choice of {settings.train_sessions} session(s) was a training set, and the other "
        f"sessions its test set. In the {settings.voxels:,} voxels with the highest training F, an "
        "ordered pair of words (A, B) was classified correctly if A's training t map correlated "
        "more with A's test map than with B's.",
        "The ratio of dynamic to static mean F in the test sessions was taken in the voxels whose "
        f"training ratio was at least {settings.min_ratio:g}, in clusters of at least "
        f"{settings.min_cluster}; it was {ratio}.",
        "Held-out R² was that of the training sessions' mean betas in the test sessions.",
        f"Scores were averaged over splits, and compared by t-tests paired over {pairing} "
        "(one-sided against chance, otherwise two-sided).",
        "Each word's accuracy was correlated with its number of occurrences, without the "
        f"{settings.frequent_words} commonest words.",
        f"Each pair's errors were correlated with {meaning}the difference in their lengths"
        f"{tested if is_confusion_tested else ', as a description only'}.",
        "A partial correlation merged words that never occurred apart, and removed each word's own "
        "mean and the sharing of sentences.",
    ]

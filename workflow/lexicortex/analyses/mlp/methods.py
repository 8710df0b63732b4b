"""The methods paragraph of an `mlp` analysis."""

from lexicortex.analyses.mlp.settings import Mlp
from lexicortex.methods.group_tests import describe_group_test
from lexicortex.methods.references import ANDERSON

OOTA_REFERENCE = (
    "Oota SR, Manwani N, Bapi RS (2018). fMRI semantic category decoding using linguistic encoding "
    "of word embeddings. International Conference on Neural Information Processing."
)


def describe_methods(settings: Mlp) -> tuple[str, list[str]]:
    """Return the paragraph and its references."""
    shared_words = "”, “".join(settings.shared_words)
    split = (
        f"The stimuli were assigned to {settings.folds} folds."
        if settings.split == "kfold"
        else "Each stimulus was held out in turn, with any that shared a word with it"
        + (f" other than “{shared_words}”." if shared_words else ".")
    )
    group_clause = f" or “{settings.group}”" if settings.group else ""
    stopping = (
        f"Each network was trained for {settings.epochs:,} epochs."
        if settings.epochs
        else "The number of epochs was that with the least error on about 15% of the training "
        f"stimuli (patience {settings.patience:,}, at most {settings.max_epochs:,}); the network "
        "was then retrained on all of them."
    )
    permutation_test = (
        f"The group mean was tested against {settings.permutations:,} permutations of the "
        "features, with the training repeated. "
        if settings.permutations
        else ""
    )
    text = (
        "Following Oota et al. (2018), each participant's images were predicted from each model's "
        f"features by a network with one hidden layer of {settings.hidden:,} tanh units and a "
        "linear output per voxel, trained on the mean squared error by full-batch Adam (learning "
        f"rate {settings.learning_rate:g}). {split} Stimuli with the same text{group_clause} were "
        "held out together. Repeats were averaged; features were z-scored, and images centred and "
        f"divided by one standard deviation, using the training stimuli alone. {stopping} "
        "Predictions were scored by R² across the voxels of the held-out image, and by the rank of "
        "their correlation with that image among all images (Anderson et al. 2021). Chance levels "
        "were measured by reflecting the held-out image about the precision-weighted mean of the "
        "other images. Tests were on score minus chance, except that models were compared on R² "
        "itself. "
        f"{permutation_test}{describe_group_test(settings.group_test)}"
    )
    return text, [OOTA_REFERENCE, ANDERSON]

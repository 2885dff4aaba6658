"""The scikit-learn transformer."""

import pytest
from samples import assert_close, low_rank, marred, rmse

pytest.importorskip("sklearn")

from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

from gappykl.sklearn import GappyPCA

DATA = low_rank(80, 12, 3, noise=0.1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("settings", [{}, {"n_components": 1}, {"method": "paper"}])
def test_check_estimator(settings):
    statuses = {result["status"] for result in check_estimator(GappyPCA(**settings))}
    assert statuses - {"skipped"} == {"passed"}


def test_complete_data_gives_pca():
    ours, theirs = GappyPCA(3).fit(DATA), PCA(3).fit(DATA)
    for name in ("components_", "mean_", "explained_variance_", "explained_variance_ratio_"):
        assert_close(getattr(ours, name), getattr(theirs, name))
    assert_close(ours.transform(DATA), theirs.transform(DATA), 1e-2)


def test_gaps_are_filled():
    gappy = marred(DATA, 0.2)
    model = GappyPCA().fit(gappy)
    for filled in (model.fill(gappy), model.inverse_transform(model.transform(gappy))):
        assert rmse(filled, DATA, gappy) < 0.2

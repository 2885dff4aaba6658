"""Recognition."""

import pickle

import numpy as np
import pytest
from samples import assert_close, low_rank, marred, smooth_field
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

import gappykl
from gappykl import Verdict

DATA = low_rank(50, 80, 6, noise=0.2)


def enrolled(data, labels, modes):
    gallery = gappykl.Gallery(gappykl.decompose(data, modes))
    gallery.enroll(data, labels)
    return gallery


def pictures(faces):
    return faces.reshape(-1, 112, 92)


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "mahalanobis"])
def test_distances(distance):
    gallery = enrolled(DATA[:40], np.arange(40), 6)
    basis = gallery.basis
    known, probes = np.split(basis.fit(DATA).coefficients, [40])
    extra = {"VI": np.diag(1 / basis.eigenvalues)} if distance == "mahalanobis" else {}
    table = cdist(probes, known, distance, **extra)
    matches = gallery.query(DATA[40:], 3, distance=distance)
    assert np.array_equal(matches.labels, table.argsort()[:, :3])
    assert_close(matches.distances, np.sort(table)[:, :3])
    assert_close(matches.residuals, np.linalg.norm(DATA[40:] - basis.reconstruct(probes), axis=1))


def test_a_masked_probe_is_compared_on_what_was_seen():
    gallery, probe = enrolled(DATA[:40], np.arange(40), 6), marred(DATA[45], 0.5)
    known, fit = gallery.basis.fit(DATA[:40]).coefficients, gallery.basis.fit(probe)
    table = cdist([fit.coefficients], known, "mahalanobis", VI=fit.matrix() * 80 / fit.observed)[0]
    assert_close(gallery.query(probe, 5, distance="euclidean").distances, np.sort(table)[:5])


@pytest.mark.parametrize("count", [1, 2, 7, 50])
def test_clusters_are_wards(count):
    gallery = enrolled(DATA, 0, 6)
    ours = gallery.cluster(count)
    theirs = fcluster(linkage(gallery.basis.fit(DATA).coefficients, "ward"), count, "maxclust")
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_names_survive_removal_and_saving(tmp_path):
    gallery = enrolled(DATA[:6], ["Zoë", "Zoë", "b", "b", "c", "c"], 4)
    gallery.remove("b")
    gallery.enroll(marred(DATA[7], 0.2), "d")
    gallery.set_thresholds(known=0.25, outside=9)
    gallery.save(tmp_path / "gallery")
    for copy in (gappykl.Gallery.load(tmp_path / "gallery"), pickle.loads(pickle.dumps(gallery))):
        assert list(copy.labels) == ["Zoë", "Zoë", "c", "c", "d"]
        assert list(copy.query(DATA[[0, 4, 7]]).labels[:, 0]) == ["Zoë", "c", "d"]
        assert copy.thresholds() == (0.25, 9)


def test_bad_queries_never_get_a_label():
    gallery = enrolled(DATA, np.arange(50) % 5, 6)
    for asked, probe, k, cause in [
        (gappykl.Gallery(gallery.basis), DATA[0], 1, "empty"),
        (gallery, DATA[0, 1:], 1, "pixels"),
        (gallery, DATA[0] * np.nan, 1, "observ"),
        (gallery, DATA[0], 6, "labels"),
    ]:
        with pytest.raises(gappykl.InputError, match=cause):
            asked.query(probe, k)


@pytest.mark.parametrize(
    ("mask", "bar"),
    [(None, 0.885), (np.arange(112)[:, None] < 67, 0.85), (gappykl.random_mask(200, 112 * 92, 0.02), 0.84)],
)
def test_faces_are_recognised(faces, mask, bar):
    people = np.repeat(np.arange(40), 5)
    matches = enrolled(pictures(faces[:, :5]), people, 50).query(pictures(faces[:, 5:]), mask=mask)
    assert np.mean(matches.labels[:, 0] == people) >= bar


def test_strangers_and_other_things_are_turned_away(faces):
    people = np.repeat(np.arange(30), 5)
    gallery = enrolled(pictures(faces[:30, :5]), people, 50)
    matches = gallery.query(pictures(faces[:30, 5:]))
    assert np.mean((matches.verdicts == Verdict.KNOWN) & (matches.labels[:, 0] == people)) >= 0.7
    assert np.mean(gallery.query(pictures(faces[30:])).verdicts != Verdict.KNOWN) >= 0.8
    others = [np.full((112, 92), grey) for grey in (0, 128, 255)]
    others += [120 + 50 * smooth_field((112, 92), width) for width in (0, 3, 10, 25)]
    others += [np.tile(np.linspace(0, 255, 92), (112, 1))]
    others += [200 - slope * np.hypot(*np.mgrid[-56:56, -46:46]) for slope in (1, 2.5)]
    assert np.mean(matches.verdicts == Verdict.OUTSIDE) < 0.01
    assert list(gallery.query(others).verdicts) == [Verdict.OUTSIDE] * len(others)


def test_photographs_of_other_things_are_outside(faces):
    gallery, rng = (
        enrolled(faces[:, :5].reshape(200, -1), np.repeat(np.arange(40), 5), 50),
        np.random.default_rng(0),
    )
    crops = [
        photograph[y::step, x::step][:112, :92].mean(axis=2).ravel()
        for photograph in pytest.importorskip("sklearn.datasets").load_sample_images().images
        for step in (1, 2, 3)
        for y, x in rng.integers(0, [427 - 112 * step, 640 - 92 * step], (30, 2))
    ]
    assert np.mean(gallery.query(crops).verdicts == Verdict.OUTSIDE) >= 0.99

"""The same jobs in NumPy and other libraries."""

import numpy as np
import ppca_rs
import pysensors
from sklearn.decomposition import PCA
from vbpca_py import VBPCA


def method_of_snapshots(data, count):
    anomalies = data - data.mean(axis=0)
    wide = len(data) <= data.shape[1]
    values, vectors = np.linalg.eigh(anomalies @ anomalies.T if wide else anomalies.T @ anomalies)
    values, vectors = values[: -count - 1 : -1], vectors[:, : -count - 1 : -1]
    return (vectors / np.sqrt(values)).T @ anomalies if wide else vectors.T


def gram_fit(gappy, mean, modes):
    """The Gram matrix of the gaps' rows is taken from I, and the systems are solved in a batch."""
    gaps, columns = np.isnan(gappy), np.ascontiguousarray(modes.T)
    matrices = np.empty((len(gappy), len(modes), len(modes)))
    for matrix, gap in zip(matrices, gaps, strict=True):
        rows = columns[gap]
        np.matmul(rows.T, rows, out=matrix)
    sides = np.where(gaps, 0, gappy - mean) @ columns
    coefficients = np.linalg.solve((1 + 1e-12) * np.eye(len(modes)) - matrices, sides[..., None])[..., 0]
    return np.where(gaps, mean + coefficients @ modes, gappy)


def lstsq_fit(gappy, mean, modes):
    filled = gappy.copy()
    for row, gap in zip(filled, np.isnan(gappy), strict=True):
        row[gap] = (mean + np.linalg.lstsq(modes.T[~gap], (row - mean)[~gap], rcond=None)[0] @ modes)[gap]
    return filled


def svd_loop(gappy, count, passes=20):
    gaps = np.isnan(gappy)
    filled = np.where(gaps, np.nansum(gappy, axis=0) / np.maximum((~gaps).sum(axis=0), 1), gappy)
    for _ in range(passes):
        mean, modes = filled.mean(axis=0), method_of_snapshots(filled, count)
        np.copyto(filled, mean + (filled - mean) @ modes.T @ modes, where=gaps)
    return filled


def paper_loop(gappy, count, passes):
    gaps = np.isnan(gappy)
    filled = np.where(gaps, np.nansum(gappy, axis=0) / np.maximum((~gaps).sum(axis=0), 1), gappy)
    for _ in range(passes + 1):
        filled = gram_fit(gappy, filled.mean(axis=0), method_of_snapshots(filled, count))
    return filled


def sklearn_pca(data, count):
    return PCA(count).fit(data).components_


def pysensors_qr(data, count):
    return pysensors.SSPOR(pysensors.basis.SVD(count), n_sensors=count).fit(data).selected_sensors


def ppca_fill(gappy, count):
    dataset = ppca_rs.Dataset(gappy.astype(float))
    return (
        ppca_rs.PPCATrainer(dataset)
        .train(state_size=count, n_iters=20, quiet=True)
        .extrapolate(dataset)
        .numpy()
    )


def vbpca_fill(gappy, count):
    filled, seen = gappy.copy(), ~np.isnan(gappy).all(axis=0)
    model = VBPCA(count, maxiters=20, niter_broadprior=10)
    filled[:, seen] = model.inverse_transform(model.fit_transform(gappy[:, seen]))
    return filled


# Each is told the rank and makes 20 passes. None validates.
FILLS = {"NumPy": svd_loop, "ppca-rs": ppca_fill, "vbpca-py": vbpca_fill}

"""Each feature on the ORL faces, beside its peers."""

import cv2
import netCDF4
import numpy as np
import peers
import pysensors
from sklearn.decomposition import PCA
from statsmodels.multivariate import pca
from timing import compare, data_folder

import gappykl


def run() -> None:
    paths = [data_folder() / f"orl/s{person}/{k}.pgm" for person in range(1, 41) for k in range(1, 11)]
    images = np.array([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths])
    faces = images.reshape(400, -1).astype(float)
    with netCDF4.Dataset(data_folder() / "cases/faces_orl.nc") as file:
        field = max(file.variables.values(), key=lambda variable: variable.ndim)
        gappy = field[:].astype(float).filled(np.nan).reshape(286, -1)

    clear = faces[:286]
    basis = gappykl.decompose(clear, 50)
    mean, modes = basis.mean, basis.modes
    np.testing.assert_allclose(abs(peers.method_of_snapshots(clear, 50) @ modes.T), np.eye(50), atol=1e-8)
    compare(
        "50 modes of 286 faces",
        lambda: gappykl.decompose(clear, 50),
        {
            "NumPy": lambda: peers.method_of_snapshots(clear, 50),
            "scikit-learn": lambda: PCA(50).fit(clear),
            "OpenCV": lambda: cv2.PCACompute(clear, None, maxComponents=50),
        },
    )

    def fill():
        return basis.fit(gappy, method="least_squares").filled

    np.testing.assert_allclose(fill(), peers.gram_fit(gappy, mean, modes), atol=1e-6)
    compare(
        "fit and fill in 50 modes",
        fill,
        {
            "NumPy Gram": lambda: peers.gram_fit(gappy, mean, modes),
            "NumPy lstsq": lambda: peers.lstsq_fit(gappy, mean, modes),
        },
    )
    em = {"standardize": False, "missing": "fill-em", "max_em_iter": 20, "tol_em": 1e-15}
    compare(
        "the paper's iteration, 30 modes, 20 passes",
        lambda: gappykl.learn(gappy, method="paper", modes=30, iterations=20, tolerance=0).filled,
        {
            "statsmodels": lambda: pca.PCA(gappy.T, 30, **em),
            "the same, eig": lambda: pca.PCA(gappy.T, 30, method="eig", **em),
        },
    )

    person, enrolled = np.arange(400) // 10, np.arange(400) % 10 < 5
    gallery = gappykl.Gallery(gappykl.decompose(faces[enrolled], 50))
    gallery.enroll(faces[enrolled], person[enrolled])
    recognizer, probes = cv2.face.EigenFaceRecognizer_create(50), images[~enrolled]
    recognizer.train(list(images[enrolled]), person[enrolled])
    compare(
        "recognise 200 faces",
        lambda: gallery.query(probes),
        {"OpenCV": lambda: [recognizer.predict(probe) for probe in probes]},
    )

    training = faces[:320]
    for method, count in (("qr", 100), ("greedy", 250)):
        compare(
            f"basis and 100 sensors, {method}",
            lambda method=method, count=count: gappykl.decompose(training, count).sensors(100, method=method),
            {
                "PySensors QR": lambda count=count: pysensors.SSPOR(
                    pysensors.basis.SVD(count), n_sensors=100
                ).fit(training)
            },
        )

#!/usr/bin/env python3
"""Prints the table of recognition.md from a folder of the ORL faces (AT&T Laboratories Cambridge)."""

import sys
from pathlib import Path

import numpy as np

import gappykl


def main(folder: Path) -> None:
    person, picture = np.divmod(np.arange(400), 10)
    files = [folder / f"s{s + 1}" / f"{p + 1}.pgm" for s, p in zip(person, picture, strict=True)]
    faces = np.array([np.fromfile(file, np.uint8)[-112 * 92 :] for file in files])  # the pixels end the file
    enrolled, returning = (person < 30) & (picture < 5), (person < 30) & (picture >= 5)
    gallery = gappykl.Gallery(gappykl.decompose(faces[enrolled], modes=50))
    gallery.enroll(faces[enrolled], person[enrolled])

    calibrated = gallery.thresholds()[0]
    for threshold in sorted([calibrated, 0.05, 0.1, 0.15, 0.2, 0.3, 0.35, 0.4, 0.5, 0.6, 2.0]):
        gallery.set_thresholds(threshold)
        matches, strangers = gallery.query(faces[returning]), gallery.query(faces[person >= 30])
        named, right = matches.verdicts == gappykl.Verdict.KNOWN, matches.labels[:, 0] == person[returning]
        shares = named & right, named & ~right, strangers.verdicts != gappykl.Verdict.KNOWN
        title = f"{threshold:.2f}" + (", the default" if threshold == calibrated else "")
        print(f"| {title} |", *(f"{share.mean():.0%} |" for share in shares))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: trade_off.py ORL_FOLDER")
    main(Path(sys.argv[1]))

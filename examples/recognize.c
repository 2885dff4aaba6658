/* Enrols five pictures each of ORL people 1-30, then names their other pictures, with and without the lower
 * part of the face, and turns away people 31-40. */
#include "common.h"

#include <string.h>

enum { ENROLLED = 30, HALF = PICTURES / 2, EACH = ENROLLED * HALF };

static uint8_t faces[PEOPLE * PICTURES][FACE], halves[2][EACH][FACE];

static void report(const char *title, const gkl_gallery_t *gallery, const uint8_t *probes, int count,
                   const gkl_mask_t *mask, const int64_t *truth)
{
    gkl_ensemble_t *ensemble = nullptr;
    int64_t labels[EACH];
    int32_t verdicts[EACH];
    check(gkl_ensemble_wrap(probes, GKL_UINT8, count, FACE, FACE, 1, mask, nullptr, &ensemble));
    check(gkl_gallery_query(gallery, ensemble, 1, nullptr, labels, nullptr, nullptr, verdicts));
    gkl_ensemble_free(ensemble);
    int right = 0, known = 0;
    for (int s = 0; s < count; s++) {
        right += truth && labels[s] == truth[s];
        known += verdicts[s] == GKL_VERDICT_KNOWN;
    }
    printf("%-18s nearest label right: %3d%%   taken as known: %3d%%\n", title, 100 * right / count,
           100 * known / count);
}

int main(int argc, char **argv)
{
    read_faces_named(argc, argv, faces);
    int64_t labels[EACH];
    for (int j = 0; j < ENROLLED * PICTURES; j++) {
        const int place = j / PICTURES * HALF + j % HALF;
        memcpy(halves[j % PICTURES / HALF][place], faces[j], FACE);
        labels[place] = j / PICTURES + 1;
    }
    gkl_basis_t *basis = basis_of(halves[0], GKL_UINT8, EACH, FACE, 50);
    gkl_ensemble_t *pictures = nullptr;
    gkl_gallery_t *gallery = nullptr;
    check(gkl_ensemble_wrap(halves[0], GKL_UINT8, EACH, FACE, FACE, 1, nullptr, nullptr, &pictures));
    check(gkl_gallery_create(basis, &gallery));
    check(gkl_gallery_enroll(gallery, pictures, labels, nullptr));

    static uint8_t above_the_nose[FACE];
    gkl_mask_t *scarf = nullptr;
    memset(above_the_nose, 1, (size_t)67 * FACE_COLUMNS);
    check(gkl_mask_create(above_the_nose, 1, FACE, FACE, 1, &scarf));
    report("clear", gallery, halves[1][0], EACH, nullptr, labels);
    report("behind a scarf", gallery, halves[1][0], EACH, scarf, labels);
    report("never enrolled", gallery, faces[ENROLLED * PICTURES], (PEOPLE - ENROLLED) * PICTURES, nullptr,
           nullptr);
    gkl_mask_free(scarf);
    gkl_gallery_free(gallery);
    gkl_ensemble_free(pictures);
    gkl_basis_free(basis);
    return 0;
}

/* Recognition, on classes that are points with scatter about them. */
#include "support.h"

enum { LABELS = 12, EACH = 4, T = 240, N = 14, COUNT = LABELS * EACH };

typedef struct {
    table_t enrolled, probes, strangers;
    int64_t labels[COUNT];
    gkl_basis_t *basis;
    gkl_gallery_t *gallery;
} scene_t;

static scene_t scene()
{
    const table_t pattern = low_rank(1, T, 1, 1, 1), span = low_rank(N, T, 1, 1, 1),
                  centres = low_rank(2 * LABELS, N, 1, 1, 3), points = zeros(3 * COUNT, N);
    EACH_CELL (j, points)
        points.at[j] =
            AT(centres, j / N % COUNT / EACH + LABELS * (j / N >= 2 * COUNT), j % N) + 0.4 * normal();
    const table_t all = product(points, span);
    EACH_CELL (j, all)
        all.at[j] += 10 * pattern.at[j % T] + normal();
    scene_t s = {rows_of(all, 0, COUNT), rows_of(all, COUNT, COUNT), rows_of(all, 2 * COUNT, COUNT)};
    for (int j = 0; j < COUNT; j++)
        s.labels[j] = 100 - j / EACH;
    s.basis = decomposed(wrapped(all), OPTIONS(GKL_OPTION_MODES, N));
    OK(gkl_gallery_create(s.basis, &s.gallery));
    KEEP(gallery, s.gallery);
    OK(gkl_gallery_enroll(s.gallery, wrapped(rows_of(s.enrolled, 0, 10)), s.labels, nullptr));
    OK(gkl_gallery_enroll(s.gallery, wrapped(rows_of(s.enrolled, 10, COUNT - 10)), s.labels + 10, nullptr));
    return s;
}

static int count_verdicts(const gkl_gallery_t *gallery, table_t probes, gkl_verdict_t verdict)
{
    int32_t verdicts[COUNT];
    int count = 0;
    OK(gkl_gallery_query(gallery, wrapped(probes), 1, nullptr, nullptr, nullptr, nullptr, verdicts));
    for (int64_t s = 0; s < probes.rows; s++)
        count += verdicts[s] == (int32_t)verdict;
    return count;
}

/* Between reconstructions, over the pixels that the probe has. */
static double oracle(const scene_t *s, gkl_distance_t kind, table_t probe, table_t a, table_t b)
{
    const table_t modes = array_of(s->basis, GKL_ARRAY_MODES), x = product(a, modes), y = product(b, modes),
                  apart = zeros(1, T);
    double share = 0, xx = 0, xy = 0, yy = 0, deviations = 0;
    for (int i = 0; i < T; i++) {
        const double seen = !isnan(probe.at[i]);
        share += seen / T;
        xx += seen * x.at[i] * x.at[i];
        xy += seen * x.at[i] * y.at[i];
        yy += seen * y.at[i] * y.at[i];
        apart.at[i] = seen * (x.at[i] - y.at[i]);
    }
    const table_t projected = product(apart, transposed(modes)),
                  eigenvalues = array_of(s->basis, GKL_ARRAY_EIGENVALUES);
    for (int k = 0; k < N; k++)
        deviations += pow(projected.at[k] / share, 2) / eigenvalues.at[k];
    return kind == GKL_DISTANCE_EUCLIDEAN ? sqrt((xx - 2 * xy + yy) / share)
           : kind == GKL_DISTANCE_COSINE  ? 1 - xy / sqrt(xx * yy)
                                          : sqrt(deviations);
}

TEST(distances_count_only_what_was_seen)
{
    const scene_t s = scene();
    const table_t enrolled = coefficients_of(fitted(s.basis, s.enrolled, nullptr), COUNT, N),
                  misses = zeros(1, T);
    for (int trial = 0; trial < 6; trial++) {
        const gkl_distance_t kind = (gkl_distance_t)(1 + trial / 2);
        const table_t probe = with_gaps(rows_of(s.probes, trial, 1), trial % 2 * 0.6);
        gkl_fit_t *fit = fitted(s.basis, probe, nullptr);
        int64_t labels[LABELS];
        double distances[LABELS], residual = 0;
        OK(gkl_gallery_query(s.gallery, wrapped(probe), LABELS, OPTIONS(GKL_OPTION_DISTANCE, kind), labels,
                             distances, &residual, nullptr));
        for (int rank = 0; rank < LABELS; rank++) {
            double nearest = INFINITY;
            for (int j = 0; j < EACH; j++)
                nearest = fmin(nearest, oracle(&s, kind, probe, coefficients_of(fit, 1, N),
                                               rows_of(enrolled, (100 - labels[rank]) * EACH + j, 1)));
            CLOSE(distances[rank] / nearest, 1, 1e-6);
            assert_true(rank == 0 || distances[rank] > distances[rank - 1]);
        }
        OK(gkl_fit_field(fit, GKL_FIELD_RESIDUAL, 0, 1, GKL_FLOAT64, misses.at));
        CLOSE(residual,
              sqrt(product(misses, transposed(misses)).at[0] * T /
                   diagnostic_of(fit, GKL_DIAGNOSTIC_OBSERVED, 0)),
              1e-6);
    }
}

TEST(verdicts_tell_the_known_from_strangers_and_from_other_things)
{
    const scene_t s = scene();
    int64_t labels[COUNT];
    OK(gkl_gallery_query(s.gallery, wrapped(with_gaps(s.probes, 0.7)), 1, nullptr, labels, nullptr, nullptr,
                         nullptr));
    assert_memory_equal(labels, s.labels, sizeof labels);
    assert_int_equal(count_verdicts(s.gallery, s.probes, GKL_VERDICT_KNOWN), COUNT);
    BELOW(0.8 * COUNT, count_verdicts(s.gallery, s.strangers, GKL_VERDICT_UNKNOWN));
    assert_int_equal(count_verdicts(s.gallery, low_rank(5, T, 1, 1, 10), GKL_VERDICT_OUTSIDE), 5);
    assert_int_equal(count_verdicts(s.gallery, zeros(1, T), GKL_VERDICT_OUTSIDE), 1);
    OK(gkl_gallery_set_thresholds(s.gallery, GKL_DISTANCE_WHITENED, 2, INFINITY));
    assert_int_equal(count_verdicts(s.gallery, zeros(1, T), GKL_VERDICT_KNOWN), 1);
}

TEST(removing_naming_saving_and_clustering)
{
    const scene_t s = scene();
    int64_t clusters[COUNT], size = 0, snapshots = 0, labels = 0, nearest = 0;
    OK(gkl_gallery_cluster(s.gallery, LABELS, nullptr, clusters));
    for (int j = 0; j < COUNT; j++)
        assert_int_equal(clusters[j], j / EACH);
    OK(gkl_gallery_set_name(s.gallery, 99, "second"));
    OK(gkl_gallery_remove(s.gallery, 100));
    REFUSED(gkl_gallery_remove(s.gallery, 100), GKL_ERROR_ARGUMENT, "label 100");
    OK(gkl_gallery_to_bytes(s.gallery, nullptr, 0, &size));
    char *bytes = ROOM(char, size);
    gkl_gallery_t *loaded = nullptr;
    const char *name = nullptr;
    OK(gkl_gallery_to_bytes(s.gallery, bytes, size, &size));
    OK(gkl_gallery_from_bytes(bytes, size, &loaded));
    KEEP(gallery, loaded);
    OK(gkl_gallery_contents(loaded, &snapshots, &labels, nullptr));
    assert_true(snapshots == COUNT - EACH && labels == LABELS - 1);
    OK(gkl_gallery_query(loaded, wrapped(rows_of(s.probes, EACH, 1)), 1, nullptr, &nearest, nullptr, nullptr,
                         nullptr));
    OK(gkl_gallery_name(loaded, nearest, &name));
    assert_string_equal(name, "second");
    assert_int_equal(count_verdicts(loaded, rows_of(s.probes, 0, EACH), GKL_VERDICT_KNOWN), 0);
}

TEST(what_cannot_be_answered_gets_no_label)
{
    const scene_t s = scene();
    gkl_gallery_t *empty = nullptr;
    int64_t label = -7, snapshots = 0;
    OK(gkl_gallery_create(s.basis, &empty));
    KEEP(gallery, empty);
    const gkl_ensemble_t *one = wrapped(rows_of(s.probes, 0, 1)),
                         *nothing = wrapped(with_gaps(zeros(1, T), 1));
    REFUSED(gkl_gallery_query(empty, one, 1, nullptr, &label, nullptr, nullptr, nullptr), GKL_ERROR_DATA,
            "empty");
    REFUSED(
        gkl_gallery_query(s.gallery, wrapped(zeros(1, T - 1)), 1, nullptr, &label, nullptr, nullptr, nullptr),
        GKL_ERROR_SIZE, "239 pixels");
    REFUSED(gkl_gallery_query(s.gallery, nothing, 1, nullptr, &label, nullptr, nullptr, nullptr),
            GKL_ERROR_DATA, "no observations");
    REFUSED(gkl_gallery_query(s.gallery, one, LABELS + 1, nullptr, &label, nullptr, nullptr, nullptr),
            GKL_ERROR_SIZE, "12 are enrolled");
    assert_int_equal(label, -7);
    REFUSED(gkl_gallery_enroll(s.gallery, nothing, &label, nullptr), GKL_ERROR_DATA, "no observations");
    OK(gkl_gallery_contents(s.gallery, &snapshots, nullptr, nullptr));
    assert_int_equal(snapshots, COUNT);
}

RUN(CASE(distances_count_only_what_was_seen),
    CASE(verdicts_tell_the_known_from_strangers_and_from_other_things),
    CASE(removing_naming_saving_and_clustering), CASE(what_cannot_be_answered_gets_no_label))

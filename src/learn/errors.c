/* Scoring the Bayesian model on hidden observations. */
#include "learn/bayes.h"

#include <math.h>

typedef struct {
    const gk_frame_t *frame;
    const gk_marred_t *set;
    const gk_bayes_t *model;
    double *sums;
} scoring_t;

static gkl_status_t score_snapshot(gk_work_t *local, void *context, int64_t s)
{
    const scoring_t *scoring = context;
    const gk_marred_t *set = scoring->set;
    const gk_matrix_t loadings = scoring->model->loadings;
    double sums[3] = {};
    for (int64_t w = 0; w < set->hidden.stride; w++) {
        double values[64], fitted[64];
        uint64_t bits = gk_bits_row(set->hidden, s)[w];
        if (!bits)
            continue;
        gk_view_load_cells(&set->view, s, 64 * w, gk_min(64, set->view.pixels - 64 * w), &bits, values);
        local->kernels->dots(64 - __builtin_clzll(bits), gk_row(loadings, 64 * w), loadings.stride,
                             gk_row(scoring->model->coefficients, s), 0, fitted);
        while (bits) {
            const int64_t bit = gk_pop_bit(&bits), j = 64 * w + bit, i = set->pixels[j];
            const double miss = (values[bit] - fitted[bit]) / set->view.gain[j];
            const double common = miss / scoring->frame->common[i];
            const double own = scoring->frame->own[i] > 0 ? miss / scoring->frame->own[i] : common;
            sums[0] += common * common;
            sums[1] += own * own;
            sums[2]++;
        }
    }
    gk_copy(scoring->sums + 3 * s, sums, 3);
    return GKL_OK;
}

gkl_status_t gk_bayes_errors(gk_work_t *work, const gk_frame_t *frame, const gk_marred_t *set,
                             const gk_bayes_t *model, gk_errors_t *errors)
{
    double totals[3] = {};
    if (set->hidden.words) {
        const double cost = (double)set->view.pixels * (double)(model->loadings.stride + 16);
        GK_TRY(gk_each(work, model->snapshots, cost, score_snapshot,
                       &(scoring_t){frame, set, model, errors->sums}));
        GK_TRY(gk_sum_all(work, errors->sums, 3 * model->snapshots));
        for (int64_t s = 0; s < model->snapshots; s++)
            gk_add(totals, errors->sums + 3 * s, 3);
    }
    errors->means[0] = totals[0] / fmax(totals[2], 1);
    errors->means[1] = totals[1] / fmax(totals[2], 1);
    return GKL_OK;
}

double gk_significance(const gk_errors_t *first, const gk_errors_t *second, int64_t snapshots)
{
    double sum = 0, squares = 0;
    for (const double *a = first->sums, *b = second->sums; a < first->sums + 3 * snapshots; a += 3, b += 3) {
        double excess = 0;
        for (int kind = 0; kind < 2; kind++)
            excess += (b[kind] - a[kind]) / (first->means[kind] + second->means[kind]);
        sum += excess;
        squares += excess * excess;
    }
    return squares > 0 ? sum / sqrt(squares) : 0;
}

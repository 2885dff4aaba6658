/* Reads arbitrary bytes as a program of calls on small data, much of it awkward. */
#include "exercise.h"

#include <math.h>

typedef struct {
    const uint8_t *at, *end;
    double data[MOST_SNAPSHOTS * MOST_PIXELS];
    int64_t snapshots, pixels, shape[3];
    int steps_left;
    gkl_options_t *options;
    gkl_ensemble_t *ensemble;
    gkl_basis_t *basis;
} program_t;

static int next(program_t *p, int choices)
{
    return p->at < p->end ? *p->at++ % choices : 0;
}

static double awkward(program_t *p)
{
    static const double values[] = {1, 0, -1, 0.5, 3, 1e-8, 1e8, 1e-150, 1e150, 1e300, 5e-324, NAN, INFINITY};
    return values[next(p, sizeof values / sizeof *values)];
}

static int32_t count_down(void *user, double)
{
    return --((program_t *)user)->steps_left == 0;
}

static void make_ensemble(program_t *p)
{
    gkl_ensemble_free(p->ensemble);
    p->snapshots = 1 + next(p, MOST_SNAPSHOTS);
    p->shape[0] = 1 + next(p, 3);
    p->shape[1] = 1 + next(p, 5);
    p->shape[2] = 1 + next(p, 9);
    p->pixels = p->shape[0] * p->shape[1] * p->shape[2];
    const double unit = awkward(p), offset = awkward(p), noise = 0.1 * next(p, 3);
    const int gaps = next(p, 10), stripe = 1 + next(p, 40);
    for (int64_t s = 0, j = 0; s < p->snapshots; s++) {
        for (int64_t i = 0; i < p->pixels; i++, j++) {
            const int64_t run = j / stripe;
            const bool hidden = (run * run * 7 + run * 3) / 5 % 10 < gaps;
            p->data[j] =
                hidden ? NAN
                       : offset + unit * (sin(0.3 * (double)(i + 2 * s)) + noise * sin((double)(j * j)));
        }
    }
    for (int odd = next(p, 4); odd > 0; odd--) {
        const int64_t cell = 13 * next(p, 256) % (p->snapshots * p->pixels);
        p->data[cell] = awkward(p);
    }
    gkl_ensemble_wrap(p->data, GKL_FLOAT64, p->snapshots, p->pixels, p->pixels, 1, nullptr, nullptr,
                      &p->ensemble);
}

static void describe(program_t *p)
{
    double values[MOST_PIXELS];
    const double first = awkward(p), step = awkward(p);
    for (int j = 0; j < MOST_PIXELS; j++)
        values[j] = first + step * (j * 5 % 17);
    const int variable = next(p, 2), flags = next(p, 256);
    const uint8_t periodic[3] = {flags & 1, flags & 2, flags & 4};
    switch (next(p, 6)) {
    case 0:
        gkl_ensemble_set_grid(p->ensemble, variable, 3, p->shape, periodic);
        break;
    case 1:
        gkl_ensemble_set_times(p->ensemble, values);
        break;
    case 2:
        gkl_ensemble_set_weights(p->ensemble, values);
        break;
    case 3:
        gkl_ensemble_set_log(p->ensemble, variable, flags & 1);
        break;
    case 4:
        gkl_ensemble_set_bounds(p->ensemble, variable, first, step);
        break;
    default:
        gkl_ensemble_set_variables(p->ensemble, 2, (const int64_t[]){flags % 8, p->pixels - flags % 8});
    }
}

static void set_option(program_t *p)
{
    const gkl_option_t key = (gkl_option_t)next(p, (int)gkl_option_count() + 1);
    if (next(p, 2))
        gkl_options_set_real(p->options, key, awkward(p));
    else
        gkl_options_set_int(p->options, key, next(p, 12) - 1);
}

static void make_basis(program_t *p)
{
    gkl_fit_t *fit = nullptr;
    gkl_basis_free(p->basis);
    p->steps_left = next(p, 64);
    if (next(p, 3) == 2)
        gkl_decompose(p->ensemble, p->options, &p->basis);
    else if (gkl_learn(p->ensemble, p->options, &p->basis, &fit) == GKL_OK)
        exercise_fit(fit, p->snapshots, p->pixels, p->data);
    gkl_fit_free(fit);
    if (p->basis)
        exercise_basis(p->basis, p->options);
}

static void use_basis(program_t *p)
{
    gkl_fit_t *fit = nullptr;
    gkl_gallery_t *gallery = nullptr;
    int64_t labels[MOST_SNAPSHOTS];
    for (int s = 0, kinds = 1 + next(p, 5); s < MOST_SNAPSHOTS; s++)
        labels[s] = s % kinds;
    if (gkl_fit(p->basis, p->ensemble, p->options, &fit) == GKL_OK)
        exercise_fit(fit, p->snapshots, p->pixels, p->data);
    if (gkl_gallery_create(p->basis, &gallery) == GKL_OK) {
        gkl_gallery_enroll(gallery, p->ensemble, labels, p->options);
        exercise_gallery(gallery, p->options);
    }
    gkl_gallery_free(gallery);
    gkl_fit_free(fit);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static void (*const calls[])(program_t *) = {make_basis, describe,      set_option,
                                                 use_basis,  make_ensemble, describe};
    static program_t p;
    p = (program_t){bytes, bytes + size};
    gkl_options_create(&p.options);
    gkl_options_set_int(p.options, GKL_OPTION_ITERATIONS, 10);
    gkl_options_set_progress(p.options, count_down, &p);
    make_ensemble(&p);
    for (int step = 0; step < 12 && p.at < p.end; step++)
        calls[next(&p, sizeof calls / sizeof *calls)](&p);
    gkl_basis_free(p.basis);
    gkl_ensemble_free(p.ensemble);
    gkl_options_free(p.options);
    return 0;
}

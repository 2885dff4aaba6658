/* The main job: wrap the data, learn, read the fill, free. */
#include <gappykl/gappykl.h>

#include <math.h>
#include <stdio.h>

enum { SNAPSHOTS = 40, PIXELS = 30 };

int main()
{
    static double data[SNAPSHOTS][PIXELS], filled[SNAPSHOTS][PIXELS], errors[SNAPSHOTS][PIXELS];
    for (int s = 0; s < SNAPSHOTS; s++)
        for (int i = 0; i < PIXELS; i++)
            data[s][i] = (s * 7 + i * i) % 5 == 0 ? NAN : sin(0.3 * s + 0.2 * i);

    gkl_ensemble_t *ensemble = nullptr;
    gkl_fit_t *fit = nullptr;
    const int failed =
        gkl_ensemble_wrap(data, GKL_FLOAT64, SNAPSHOTS, PIXELS, PIXELS, 1, nullptr, nullptr, &ensemble) ||
        gkl_learn(ensemble, nullptr, nullptr, &fit) ||
        gkl_fit_fill(fit, 0, SNAPSHOTS, GKL_FLOAT64, filled, errors, nullptr);
    if (failed)
        fprintf(stderr, "%s\n", gkl_last_error());
    else
        printf("filled %.6f +- %.1g, truly %.6f\n", filled[5][5], errors[5][5], sin(2.5));
    gkl_fit_free(fit);
    gkl_ensemble_free(ensemble);
    return failed || !(fabs(filled[5][5] - sin(2.5)) < 1e-6);
}

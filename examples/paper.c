/* Prints the data of figures 3, 4 and 7-10 and of table 1 in Everson and Sirovich (1995), for the ORL faces.
 */
#include "common.h"
#include "table_1.h"

enum { MEMBERS = 240, STRANGERS = 50, MARRED = 286, R = 30, SHOWN = 2 * R };

static uint8_t faces[PEOPLE * PICTURES][FACE];
static double values[MARRED][FACE];

static gkl_fit_t *least_squares(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble)
{
    gkl_options_t *options = options_with(GKL_OPTION_SOLVER, GKL_SOLVER_LEAST_SQUARES);
    gkl_fit_t *fit = nullptr;
    check(gkl_fit(basis, ensemble, options, &fit));
    gkl_options_free(options);
    return fit;
}

/* The mean squared error, for each pixel, of faces that are seen through a random mask. */
static double squared_error(const gkl_basis_t *basis, int first, int count, double share)
{
    gkl_ensemble_t *ensemble = nullptr;
    gkl_mask_t *mask = nullptr;
    check(gkl_mask_random(count, FACE, share, 1, &mask));
    check(gkl_ensemble_wrap(faces[first], GKL_UINT8, count, FACE, FACE, 1, mask, nullptr, &ensemble));
    gkl_fit_t *fit = least_squares(basis, ensemble);
    check(gkl_fit_field(fit, GKL_FIELD_RECONSTRUCTION, 0, count, GKL_FLOAT64, values));
    gkl_fit_free(fit);
    gkl_ensemble_free(ensemble);
    gkl_mask_free(mask);
    double sum = 0;
    for (int s = 0; s < count; s++)
        for (int i = 0; i < FACE; i++)
            sum += pow(values[s][i] - faces[first + s][i], 2);
    return sum / count / FACE;
}

static void marred_faces()
{
    static const double shares[] = {0.02, 0.05, 0.1, 0.2, 1};
    puts("Figures 3 and 4: mean squared error of faces outside the ensemble | inside it");
    puts("   N  p=0.02  p=0.05   p=0.1   p=0.2     p=1 |  p=0.02  p=0.05   p=0.1   p=0.2     p=1");
    for (int modes = 10; modes <= 150; modes += 20) {
        gkl_basis_t *basis = basis_of(faces, GKL_UINT8, MEMBERS, FACE, modes);
        printf("%4d", modes);
        for (int j = 0; j < 10; j++)
            printf("%s%8.1f", j == 5 ? " |" : "",
                   squared_error(basis, j < 5 ? MEMBERS : 0, j < 5 ? STRANGERS : MEMBERS, shares[j % 5]));
        puts("");
        gkl_basis_free(basis);
    }
}

/* `spectra` is NULL, or has room for SHOWN eigenvalues after each pass. */
static gkl_basis_t *iterate(const gkl_ensemble_t *marred, int passes, double *spectra)
{
    gkl_options_t *options = options_with(GKL_OPTION_METHOD, GKL_METHOD_PAPER);
    check(gkl_options_set_int(options, GKL_OPTION_MODES, R));
    check(gkl_options_set_int(options, GKL_OPTION_ITERATIONS, passes));
    check(gkl_options_set_real(options, GKL_OPTION_TOLERANCE, 0));
    gkl_basis_t *basis = nullptr;
    gkl_fit_t *fit = nullptr;
    check(gkl_learn(marred, options, &basis, &fit));
    check(gkl_fit_history(fit, nullptr, spectra));
    gkl_fit_free(fit);
    gkl_options_free(options);
    return basis;
}

static double commonality(const gkl_basis_t *first, const gkl_basis_t *second, int modes)
{
    double value = 0;
    check(gkl_basis_commonality(first, second, modes, nullptr, &value));
    return value;
}

static void marred_eigenfunctions(const gkl_ensemble_t *marred)
{
    gkl_basis_t *psi = basis_of(faces, GKL_UINT8, MARRED, FACE, SHOWN),
                *first_r = basis_of(faces, GKL_UINT8, MARRED, FACE, R);
    gkl_fit_t *repair = least_squares(first_r, marred);
    check(gkl_fit_fill(repair, 0, MARRED, GKL_FLOAT64, values, nullptr, nullptr));
    gkl_basis_t *chi = basis_of(values, GKL_FLOAT64, MARRED, FACE, SHOWN);
    double lambda[SHOWN], rho[SHOWN], spectra[20][SHOWN];
    check(gkl_basis_read(psi, GKL_ARRAY_EIGENVALUES, lambda));
    check(gkl_basis_read(chi, GKL_ARRAY_EIGENVALUES, rho));
    gkl_basis_t *once = iterate(marred, 1, nullptr), *twenty = iterate(marred, 20, spectra[0]);

    puts("\nFigures 7 and 8: eigenvalues\n   n    1 pass  2 passes 10 passes 20 passes  unmarred  repaired");
    for (int k = 0; k < SHOWN; k++)
        printf("%4d%10.0f%10.0f%10.0f%10.0f%10.0f%10.0f\n", k + 1, spectra[0][k], spectra[1][k],
               spectra[9][k], spectra[19][k], lambda[k], rho[k]);
    puts("\nFigure 9: commonality with the unmarred modes\n   d    1 pass 20 passes");
    for (int d = 1; d <= R; d++)
        printf("%4d%10.2f%10.2f\n", d, commonality(psi, once, d), commonality(psi, twenty, d));
    printf("\nFigure 10: C30 after each number of passes; C30(psi, chi) is %.2f\n   k  with psi  with chi\n",
           commonality(psi, chi, R));
    static const int passes[] = {1, 2, 3, 5, 10, 20, 80};
    for (size_t j = 0; j < sizeof passes / sizeof *passes; j++) {
        gkl_basis_t *learnt = iterate(marred, passes[j], nullptr);
        printf("%4d%10.2f%10.2f\n", passes[j], commonality(psi, learnt, R), commonality(chi, learnt, R));
        gkl_basis_free(learnt);
    }
    gkl_fit_free(repair);
    gkl_basis_t *const made[] = {psi, first_r, chi, once, twenty};
    for (int j = 0; j < 5; j++)
        gkl_basis_free(made[j]);
}

int main(int argc, char **argv)
{
    read_faces_named(argc, argv, faces);
    marred_faces();

    gkl_mask_t *squares = nullptr;
    gkl_ensemble_t *marred = nullptr;
    check(gkl_mask_squares(MARRED, FACE_ROWS, FACE_COLUMNS, 0.6, 3, 1, &squares));
    check(gkl_ensemble_wrap(faces, GKL_UINT8, MARRED, FACE, FACE, 1, squares, nullptr, &marred));
    marred_eigenfunctions(marred);
    gkl_ensemble_free(marred);
    gkl_mask_free(squares);

    puts("\nTable 1: mean diagonal of M over its mean absolute off-diagonal, divided by sqrt(pT)");
    puts("   N  p=0.06  p=0.25   p=0.5  p=0.75  p=0.95");
    static const int sizes[] = {10, 100, 150, 200};
    for (int row = 0; row < 4; row++) {
        gkl_basis_t *basis = basis_of(faces, GKL_UINT8, MARRED, FACE, sizes[row]);
        printf("%4d", sizes[row]);
        for (int j = 0; j < TABLE_SHARES; j++)
            printf("%8.2f", normalised_ratio(basis, sizes[row], table_shares[j], faces[0]));
        puts("");
        gkl_basis_free(basis);
    }
    return 0;
}

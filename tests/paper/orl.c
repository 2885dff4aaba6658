/* The paper's results on the ORL faces. The expected values come from an independent reading of it in NumPy.
 */
#include "support.h"
#include "table_1.h"

#include <netcdf.h>

enum { MARRED = 286 };

static uint8_t faces[PEOPLE * PICTURES][FACE];
static table_t marred;

static int load(void **)
{
    static double values[MARRED * FACE];
    char path[4096];
    int file = 0, grey = 0;
    double gap = 0;
    snprintf(path, sizeof path, "%s/orl", getenv("GAPPYKL_DATA"));
    read_faces(path, faces);
    snprintf(path, sizeof path, "%s/cases/faces_orl.nc", getenv("GAPPYKL_DATA"));
    if (nc_open(path, NC_NOWRITE, &file) || nc_inq_varid(file, "grey", &grey) ||
        nc_get_var_double(file, grey, values) || nc_get_att_double(file, grey, "_FillValue", &gap))
        return 1;
    marred = (table_t){MARRED, FACE, values};
    EACH_CELL (j, marred)
        values[j] = values[j] == gap ? NAN : values[j];
    return nc_close(file);
}

static gkl_basis_t *unmarred(int64_t snapshots, int64_t modes)
{
    gkl_basis_t *basis = basis_of(faces, GKL_UINT8, snapshots, FACE, modes);
    KEEP(basis, basis);
    return basis;
}

static double c30(const gkl_basis_t *basis)
{
    double value = 0;
    OK(gkl_basis_commonality(unmarred(MARRED, 30), basis, 30, nullptr, &value));
    print_message("C30 = %.3f\n", value);
    return value;
}

TEST(largest_eigenvalues)
{
    const table_t eigenvalues = array_of(unmarred(MARRED, 2), GKL_ARRAY_EIGENVALUES);
    CLOSE(eigenvalues.at[0] / 2617134.864, 1, 1e-9);
    CLOSE(eigenvalues.at[1] / 1962516.108, 1, 1e-9);
}

TEST(faces_repaired_with_the_unmarred_modes)
{
    const table_t repaired =
        refitted(unmarred(MARRED, 30), wrapped(marred), OPTIONS(GKL_OPTION_SOLVER, GKL_SOLVER_LEAST_SQUARES))
            .filled;
    CLOSE(c30(decomposed(wrapped(repaired), OPTIONS(GKL_OPTION_MODES, 30))), 29.39, 0.02);
}

TEST(the_iteration_after_20_and_80_passes)
{
    for (int passes = 20; passes <= 80; passes += 60)
        CLOSE(c30(learnt(wrapped(marred), OPTIONS(GKL_OPTION_METHOD, GKL_METHOD_PAPER, GKL_OPTION_MODES, 30,
                                                  GKL_OPTION_ITERATIONS, passes, GKL_OPTION_TOLERANCE, 0))
                      .basis),
              passes == 20 ? 26.38 : 26.53, 0.05);
}

TEST(the_default_method)
{
    gkl_ensemble_t *ensemble = wrapped(marred);
    OK(gkl_ensemble_set_grid(ensemble, 0, 2, (const int64_t[]){FACE_ROWS, FACE_COLUMNS}, nullptr));
    BELOW(28.0, c30(learnt(ensemble, nullptr).basis));
}

TEST(table_1)
{
    static const double papers[TABLE_SHARES] = {1.14, 1.31, 1.66, 2.11, 4.98};
    const gkl_basis_t *basis = unmarred(MARRED, 100);
    for (int j = 0; j < TABLE_SHARES; j++) {
        const double ratio = normalised_ratio(basis, 100, table_shares[j], faces[0]);
        print_message("p = %.2f: %.2f\n", table_shares[j], ratio);
        CLOSE(ratio / papers[j], 1, 0.15);
    }
}

TEST(new_people_from_few_pixels)
{
    const gkl_basis_t *basis = unmarred(320, 100);
    const table_t truth = zeros(80, FACE);
    for (int s = 0; s < 80; s++)
        for (int i = 0; i < FACE; i++)
            AT(truth, s, i) = faces[320 + s][i];
    for (int j = 0; j < 2; j++) {
        const table_t gappy = with_gaps(truth, j ? 0.9 : 0.99);
        const double error = gap_error(refitted(basis, wrapped(gappy), nullptr).filled, truth, gappy);
        print_message("RMSE = %.2f\n", error);
        BELOW(error, j ? 22.5 : 27.5);
    }
}

int main()
{
    const struct CMUnitTest tests[] = {CASE(largest_eigenvalues),
                                       CASE(faces_repaired_with_the_unmarred_modes),
                                       CASE(the_iteration_after_20_and_80_passes),
                                       CASE(the_default_method),
                                       CASE(table_1),
                                       CASE(new_people_from_few_pixels)};
    return getenv("GAPPYKL_DATA") ? say_done(cmocka_run_group_tests(tests, load, nullptr))
                                  : puts("skipped: GAPPYKL_DATA is not set") < 0;
}

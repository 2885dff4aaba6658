/* Every enum value is part of the ABI. A new one is appended here; none ever changes. */
#include "support.h"

#include <stdio.h>

#define PIN(name, value) assert_int_equal(name, value)

TEST(enum_values_stay)
{
    PIN(sizeof(gkl_status_t), 4);
    PIN(GKL_OK, 0);
    PIN(GKL_ERROR_ARGUMENT, 1);
    PIN(GKL_ERROR_SIZE, 2);
    PIN(GKL_ERROR_DATA, 3);
    PIN(GKL_ERROR_MEMORY, 4);
    PIN(GKL_ERROR_NUMERIC, 5);
    PIN(GKL_ERROR_IO, 6);
    PIN(GKL_ERROR_FORMAT, 7);
    PIN(GKL_ERROR_EXCHANGE, 8);
    PIN(GKL_CANCELLED, 9);
    PIN(sizeof(gkl_option_t), 4);
    PIN(GKL_OPTION_THREADS, 0);
    PIN(GKL_OPTION_SEED, 1);
    PIN(GKL_OPTION_MODES, 2);
    PIN(GKL_OPTION_VARIANCE, 3);
    PIN(GKL_OPTION_CENTER, 4);
    PIN(GKL_OPTION_SOLVER, 5);
    PIN(GKL_OPTION_NOISE, 6);
    PIN(GKL_OPTION_METHOD, 7);
    PIN(GKL_OPTION_ITERATIONS, 8);
    PIN(GKL_OPTION_TOLERANCE, 9);
    PIN(GKL_OPTION_SCALING, 10);
    PIN(GKL_OPTION_REFINE, 11);
    PIN(GKL_OPTION_POLISH, 12);
    PIN(GKL_OPTION_DISTANCE, 13);
    PIN(GKL_OPTION_PLACEMENT, 14);
    PIN(GKL_OPTION_MOST_MODES, 15);
    PIN(GKL_OPTION_ROBUST, 16);
    PIN(sizeof(gkl_solver_t), 4);
    PIN(GKL_SOLVER_AUTO, 0);
    PIN(GKL_SOLVER_SHRUNK, 1);
    PIN(GKL_SOLVER_LEAST_SQUARES, 2);
    PIN(sizeof(gkl_method_t), 4);
    PIN(GKL_METHOD_AUTO, 0);
    PIN(GKL_METHOD_PAPER, 1);
    PIN(sizeof(gkl_scaling_t), 4);
    PIN(GKL_SCALING_AUTO, 0);
    PIN(GKL_SCALING_COMMON, 1);
    PIN(GKL_SCALING_PIXEL, 2);
    PIN(sizeof(gkl_type_t), 4);
    PIN(GKL_FLOAT64, 0);
    PIN(GKL_FLOAT32, 1);
    PIN(GKL_UINT8, 2);
    PIN(sizeof(gkl_basis_key_t), 4);
    PIN(GKL_BASIS_PIXELS, 0);
    PIN(GKL_BASIS_MODES, 1);
    PIN(GKL_BASIS_RANK, 2);
    PIN(GKL_BASIS_LAND, 3);
    PIN(GKL_BASIS_SNAPSHOTS, 4);
    PIN(GKL_BASIS_NOISE, 5);
    PIN(GKL_BASIS_VARIABLES, 6);
    PIN(GKL_BASIS_HAS_EIGENVALUES, 7);
    PIN(GKL_BASIS_VALIDATED, 8);
    PIN(sizeof(gkl_basis_array_t), 4);
    PIN(GKL_ARRAY_MEAN, 0);
    PIN(GKL_ARRAY_MODES, 1);
    PIN(GKL_ARRAY_EIGENVALUES, 2);
    PIN(GKL_ARRAY_EXPLAINED, 3);
    PIN(sizeof(gkl_flag_t), 4);
    PIN(GKL_FLAG_OBSERVED, 0);
    PIN(GKL_FLAG_FILLED, 1);
    PIN(GKL_FLAG_WEAK, 2);
    PIN(GKL_FLAG_UNFILLABLE, 3);
    PIN(sizeof(gkl_field_t), 4);
    PIN(GKL_FIELD_RECONSTRUCTION, 0);
    PIN(GKL_FIELD_RESIDUAL, 1);
    PIN(GKL_FIELD_OUTLIER, 2);
    PIN(sizeof(gkl_snapshot_status_t), 4);
    PIN(GKL_SNAPSHOT_OK, 0);
    PIN(GKL_SNAPSHOT_ILL_CONDITIONED, 1);
    PIN(GKL_SNAPSHOT_SINGULAR, 2);
    PIN(GKL_SNAPSHOT_EMPTY, 3);
    PIN(sizeof(gkl_diagnostic_t), 4);
    PIN(GKL_DIAGNOSTIC_OBSERVED, 0);
    PIN(GKL_DIAGNOSTIC_MIN_EIGENVALUE, 1);
    PIN(GKL_DIAGNOSTIC_MAX_EIGENVALUE, 2);
    PIN(GKL_DIAGNOSTIC_CONDITION, 3);
    PIN(GKL_DIAGNOSTIC_LOWER_BOUND, 4);
    PIN(GKL_DIAGNOSTIC_UPPER_BOUND, 5);
    PIN(GKL_DIAGNOSTIC_ADVISED_MODES, 6);
    PIN(GKL_DIAGNOSTIC_STATUS, 7);
    PIN(sizeof(gkl_stop_t), 4);
    PIN(GKL_STOP_NONE, 0);
    PIN(GKL_STOP_CONVERGED, 1);
    PIN(GKL_STOP_CAP, 2);
    PIN(GKL_STOP_CANCELLED, 3);
    PIN(sizeof(gkl_job_t), 4);
    PIN(GKL_JOB_DECOMPOSE, 0);
    PIN(GKL_JOB_FIT, 1);
    PIN(GKL_JOB_LEARN, 2);
    PIN(sizeof(gkl_distance_t), 4);
    PIN(GKL_DISTANCE_WHITENED, 0);
    PIN(GKL_DISTANCE_EUCLIDEAN, 1);
    PIN(GKL_DISTANCE_COSINE, 2);
    PIN(GKL_DISTANCE_MAHALANOBIS, 3);
    PIN(sizeof(gkl_verdict_t), 4);
    PIN(GKL_VERDICT_KNOWN, 0);
    PIN(GKL_VERDICT_UNKNOWN, 1);
    PIN(GKL_VERDICT_OUTSIDE, 2);
    PIN(sizeof(gkl_placement_t), 4);
    PIN(GKL_PLACEMENT_GREEDY, 0);
    PIN(GKL_PLACEMENT_QR, 1);
}

TEST(the_header_and_the_library_have_one_version)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", GKL_VERSION_MAJOR, GKL_VERSION_MINOR, GKL_VERSION_PATCH);
    assert_string_equal(gkl_version(), version);
}

RUN(CASE(enum_values_stay), CASE(the_header_and_the_library_have_one_version))

/* gappykl: principal components of data with gaps.
 *
 * A snapshot is one vector of T pixels, and an ensemble is S snapshots. A mask says which pixels of which
 * snapshots were observed. A basis is a mean, N orthonormal modes, their eigenvalues and a noise level. A
 * fit holds the coefficients of masked snapshots in a basis, and what follows from them.
 *
 * These rules hold for every call:
 * - A call that fails sets the handles it would have made to NULL, and gkl_last_error() names the cause.
 * - `options` may be NULL for the defaults. Frees accept NULL, and handles may be freed in any order.
 * - Arrays are the caller's, contiguous, with the last index running fastest. "count x T" is what
 *   Fortran declares as (T, count). Indices start at 0.
 * - Any number of threads may share a handle that a call takes as const. Any other handle belongs to
 *   one thread at a time.
 * - The library never prints, exits, aborts or installs a handler, and needs no set-up call. */
#ifndef GAPPYKL_GAPPYKL_H
#define GAPPYKL_GAPPYKL_H

#include <stdint.h>

#define GKL_VERSION_MAJOR 1
#define GKL_VERSION_MINOR 0
#define GKL_VERSION_PATCH 0

#ifdef __GNUC__
#define GKL_API __attribute__((visibility("default")))
#else
#define GKL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gkl_options gkl_options_t;
typedef struct gkl_mask gkl_mask_t;
typedef struct gkl_ensemble gkl_ensemble_t;
typedef struct gkl_basis gkl_basis_t;
typedef struct gkl_fit gkl_fit_t;
typedef struct gkl_gallery gkl_gallery_t;
typedef struct gkl_sensors gkl_sensors_t;

/* ## Status */

/* What every call that can fail returns. */
typedef enum gkl_status {
    GKL_OK = 0,
    GKL_ERROR_ARGUMENT = 1, /* NULL, unknown or out of range */
    GKL_ERROR_SIZE = 2,     /* sizes that do not match, or overflow */
    GKL_ERROR_DATA = 3,     /* the values do not allow the request */
    GKL_ERROR_MEMORY = 4,
    GKL_ERROR_NUMERIC = 5,  /* LAPACK or an iteration failed, or a result does not fit its type */
    GKL_ERROR_IO = 6,       /* a file could not be read or written */
    GKL_ERROR_FORMAT = 7,   /* a saved file is truncated, damaged, foreign or newer */
    GKL_ERROR_EXCHANGE = 8, /* a callback of gkl_ensemble_set_share() failed */
    GKL_CANCELLED = 9       /* the progress callback ended a call that had no result yet */
} gkl_status_t;

/* The message of this thread's latest failed call. It stays valid until the thread's next failure. */
GKL_API const char *gkl_last_error(void);

/* A short constant name for a status, such as "out of memory". */
GKL_API const char *gkl_status_name(gkl_status_t status);

/* The version of the library that is running, such as "1.0.0". */
GKL_API const char *gkl_version(void);

/* The kernels in use: "baseline", "avx2" or "avx512". They are the best that the processor runs, capped by
 * the environment variable GAPPYKL_ISA if that holds one of these names at the first call. */
GKL_API const char *gkl_instruction_set(void);

/* ## Options */

/* The keys of the options. Each call ignores those that do not concern it. */
typedef enum gkl_option {
    GKL_OPTION_THREADS = 0,     /* most threads to use; 0 follows OpenMP */
    GKL_OPTION_SEED = 1,        /* keys every random draw */
    GKL_OPTION_MODES = 2,       /* N, or the paper's R; 0 lets the call choose */
    GKL_OPTION_VARIANCE = 3,    /* decompose: keep the fewest modes that explain this share; default 1 */
    GKL_OPTION_CENTER = 4,      /* decompose and the paper's iteration: subtract the mean; default 1 */
    GKL_OPTION_SOLVER = 5,      /* fit: a gkl_solver_t */
    GKL_OPTION_NOISE = 6,       /* fit: the noise's standard deviation; -1 takes the basis's */
    GKL_OPTION_METHOD = 7,      /* learn: a gkl_method_t */
    GKL_OPTION_ITERATIONS = 8,  /* learn: most passes; 0 is 300, or 100 for the paper's iteration */
    GKL_OPTION_TOLERANCE = 9,   /* learn: relative change to stop at; 0 runs every pass, -1 chooses */
    GKL_OPTION_SCALING = 10,    /* learn: a gkl_scaling_t */
    GKL_OPTION_REFINE = 11,     /* learn: use neighbours on the grid and in time; default 1 */
    GKL_OPTION_POLISH = 12,     /* learn: 0 gives the same fill sooner, but a basis unfit for new snapshots */
    GKL_OPTION_DISTANCE = 13,   /* gallery: a gkl_distance_t */
    GKL_OPTION_PLACEMENT = 14,  /* sensors: a gkl_placement_t */
    GKL_OPTION_MOST_MODES = 15, /* learn: a limit on the modes that it chooses; 0 is 127 */
    GKL_OPTION_ROBUST = 16      /* learn: set wild observations aside; default 1 */
} gkl_option_t;

/* How a masked snapshot's coefficients are found. */
typedef enum gkl_solver {
    GKL_SOLVER_AUTO = 0,         /* shrunk if the basis has eigenvalues, otherwise least squares */
    GKL_SOLVER_SHRUNK = 1,       /* the posterior mean given the eigenvalues and the noise level */
    GKL_SOLVER_LEAST_SQUARES = 2 /* equations 9-14; the least-norm answer where M is singular */
} gkl_solver_t;

/* How a basis is learnt from marred snapshots. */
typedef enum gkl_method {
    GKL_METHOD_AUTO = 0, /* variational Bayes, validated, with neighbour refinement */
    GKL_METHOD_PAPER = 1 /* equations 16-19 of Everson and Sirovich (1995) */
} gkl_method_t;

/* Whether the pixels of a variable share a unit. */
typedef enum gkl_scaling {
    GKL_SCALING_AUTO = 0,   /* common on a smooth grid; elsewhere validation decides */
    GKL_SCALING_COMMON = 1, /* one scale for each variable */
    GKL_SCALING_PIXEL = 2   /* one scale for each pixel: columns in different units */
} gkl_scaling_t;

/* Called on the calling thread with a fraction that rises from 0 to 1. Return 0 to go on. A positive value
 * cancels: gkl_learn() then ends its pass and returns what it has, with GKL_STOP_CANCELLED, while other
 * calls return GKL_CANCELLED. A negative value makes every call return GKL_CANCELLED at once. */
typedef int32_t (*gkl_progress_fn)(void *user, double fraction);

/* Makes a set of options that holds the defaults. */
GKL_API gkl_status_t gkl_options_create(gkl_options_t **options);
GKL_API void gkl_options_free(gkl_options_t *options);

/* Sets an option. An unknown key, a value out of range, or a real for an integer key is an error. */
GKL_API gkl_status_t gkl_options_set_int(gkl_options_t *options, gkl_option_t key, int64_t value);
GKL_API gkl_status_t gkl_options_set_real(gkl_options_t *options, gkl_option_t key, double value);

/* Sets the progress callback of long calls, or with NULL removes it. */
GKL_API gkl_status_t gkl_options_set_progress(gkl_options_t *options, gkl_progress_fn progress, void *user);

/* Supplies the observations that gkl_learn() hides to validate: those set in `points`, which is copied.
 * NULL lets it choose again. */
GKL_API gkl_status_t gkl_options_set_validation(gkl_options_t *options, const gkl_mask_t *points);

/* The number of keys, which run from 0 without holes. */
GKL_API int64_t gkl_option_count(void);

/* One row of the table of options. `choices` is "" or the names of the values 0, 1, ... joined by "|".
 * The strings are constant. Any output may be NULL. */
GKL_API gkl_status_t gkl_option_describe(gkl_option_t key, const char **name, const char **choices,
                                         int32_t *is_real, double *initial, double *lowest, double *highest);

/* ## Masks */

/* Copies a strided block of bytes: nonzero is observed, zero a gap. Strides count elements and may be
 * negative. A mask of one snapshot serves for every snapshot of an ensemble. */
GKL_API gkl_status_t gkl_mask_create(const uint8_t *observed, int64_t snapshots, int64_t pixels,
                                     int64_t snapshot_stride, int64_t pixel_stride, gkl_mask_t **mask);

/* The paper's first generator: each pixel is observed with probability `observed_share`. */
GKL_API gkl_status_t gkl_mask_random(int64_t snapshots, int64_t pixels, double observed_share, int64_t seed,
                                     gkl_mask_t **mask);

/* The paper's second generator: squares with random centres and widths drawn from a Poisson distribution
 * of mean `mean_width` (0.1 to 500) are hidden until at most `observed_share` of each image is left. */
GKL_API gkl_status_t gkl_mask_squares(int64_t snapshots, int64_t rows, int64_t columns, double observed_share,
                                      double mean_width, int64_t seed, gkl_mask_t **mask);

/* Writes count x T bytes, 1 where observed, for the snapshots from `first` on. */
GKL_API gkl_status_t gkl_mask_read(const gkl_mask_t *mask, int64_t first, int64_t count, uint8_t *observed);
GKL_API void gkl_mask_free(gkl_mask_t *mask);

/* ## Ensembles */

/* The type of the values in a block of data. */
typedef enum gkl_type { GKL_FLOAT64 = 0, GKL_FLOAT32 = 1, GKL_UINT8 = 2 } gkl_type_t;

/* Borrows a block whose pixel i of snapshot s is data[s * snapshot_stride + i * pixel_stride]. The block is
 * never written to. It must stay alive and unchanged until the ensemble and every fit of it are freed.
 * A gap is NaN, or a zero in `mask`, which may be NULL and is copied. A masked cell is never read.
 * Zero is data. An observed infinity is an error. */
GKL_API gkl_status_t gkl_ensemble_wrap(const void *data, gkl_type_t type, int64_t snapshots, int64_t pixels,
                                       int64_t snapshot_stride, int64_t pixel_stride, const gkl_mask_t *mask,
                                       const gkl_options_t *options, gkl_ensemble_t **ensemble);

/* As gkl_ensemble_wrap(), but copies the block, which the caller may then free. */
GKL_API gkl_status_t gkl_ensemble_copy(const void *data, gkl_type_t type, int64_t snapshots, int64_t pixels,
                                       int64_t snapshot_stride, int64_t pixel_stride, const gkl_mask_t *mask,
                                       const gkl_options_t *options, gkl_ensemble_t **ensemble);

/* Makes an ensemble with no snapshots yet, for gkl_ensemble_append(). */
GKL_API gkl_status_t gkl_ensemble_create(gkl_type_t type, int64_t pixels, gkl_ensemble_t **ensemble);

/* Copies in one snapshot of the ensemble's type. `observed` is NULL or T bytes. Refused if the ensemble is
 * borrowed, has times, or has a fit. A refused snapshot leaves the ensemble as it was. */
GKL_API gkl_status_t gkl_ensemble_append(gkl_ensemble_t *ensemble, const void *snapshot,
                                         const uint8_t *observed);

/* Points a borrowed ensemble at another block of the same type, shape and strides, or at the same block
 * after it changed, without allocating. `observed` is NULL or S x T bytes. Call gkl_fit_update() before
 * reading a fit of it again. After a failure the ensemble holds no observations. */
GKL_API gkl_status_t gkl_ensemble_rebind(gkl_ensemble_t *ensemble, const void *data, const uint8_t *observed);

/* Sets T positive weights of the inner product, such as cell areas, or with NULL removes them. */
GKL_API gkl_status_t gkl_ensemble_set_weights(gkl_ensemble_t *ensemble, const double *weights);

/* Sets S finite times in any unit and order, repeats allowed, or with NULL removes them. Refused if the
 * ensemble has a fit. */
GKL_API gkl_status_t gkl_ensemble_set_times(gkl_ensemble_t *ensemble, const double *times);

/* Splits each snapshot into `count` consecutive variables whose `sizes` add up to T. Each has its own scale,
 * grid, transform and bounds, which this call resets. A new ensemble is one variable, number 0. */
GKL_API gkl_status_t gkl_ensemble_set_variables(gkl_ensemble_t *ensemble, int64_t count,
                                                const int64_t *sizes);

/* Lays a variable's pixels on a grid of 1 to 3 `dimensions`, the last running fastest. `periodic` is NULL
 * or a byte for each dimension, nonzero where it wraps round. */
GKL_API gkl_status_t gkl_ensemble_set_grid(gkl_ensemble_t *ensemble, int64_t variable, int64_t dimensions,
                                           const int64_t *shape, const uint8_t *periodic);

/* Models a variable's natural logarithm; its observations must be positive. The mean, modes, eigenvalues,
 * noise, residuals and expected error are then in log units; the fill and its errors in the data's. */
GKL_API gkl_status_t gkl_ensemble_set_log(gkl_ensemble_t *ensemble, int64_t variable, int32_t enabled);

/* Keeps a variable's filled values within bounds, which may be infinite. Observations are never changed. */
GKL_API gkl_status_t gkl_ensemble_set_bounds(gkl_ensemble_t *ensemble, int64_t variable, double lower,
                                             double upper);

/* Attaches a copy of any text, such as the names of the columns, or with NULL removes it. Bases made from the
 * ensemble carry and save it. */
GKL_API gkl_status_t gkl_ensemble_set_note(gkl_ensemble_t *ensemble, const char *note);

/* Counts the snapshots, the pixels, the observed cells, and the land: pixels that no snapshot observes.
 * Any output may be NULL. */
GKL_API gkl_status_t gkl_ensemble_counts(const gkl_ensemble_t *ensemble, int64_t *snapshots, int64_t *pixels,
                                         int64_t *observed, int64_t *land);
GKL_API void gkl_ensemble_free(gkl_ensemble_t *ensemble);

/* ## Bases */

/* The Karhunen-Loeve decomposition (equations 2-4) of an ensemble without gaps other than land. Null modes
 * are dropped, so N can be less than was asked for; asking for more than min(S, T) is an error. Each mode's
 * entry of largest magnitude is positive; among near ties, the first. Constant data is an error. */
GKL_API gkl_status_t gkl_decompose(const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                                   gkl_basis_t **basis);

/* Makes a basis from copies of the caller's `count` x `pixels` `modes`, which must be orthonormal under
 * `weights` to 1e-5. `mean` (T, NaN on land), `eigenvalues` (N, positive) and `weights` (T) may each be
 * NULL. `noise` is the standard deviation, at one pixel, of what the modes leave out. */
GKL_API gkl_status_t gkl_basis_create(int64_t count, int64_t pixels, const double *modes, const double *mean,
                                      const double *eigenvalues, const double *weights, double noise,
                                      gkl_basis_t **basis);

/* The numbers that describe a basis. */
typedef enum gkl_basis_key {
    GKL_BASIS_PIXELS = 0,    /* T, land included */
    GKL_BASIS_MODES = 1,     /* N */
    GKL_BASIS_RANK = 2,      /* of the decomposed data; a lower bound if the truncated solver ran; else N */
    GKL_BASIS_LAND = 3,      /* pixels that were never observed */
    GKL_BASIS_SNAPSHOTS = 4, /* how many it was made from; 0 for the caller's own modes */
    GKL_BASIS_NOISE = 5,     /* standard deviation, at one pixel of a new snapshot, of what is left out */
    GKL_BASIS_VARIABLES = 6,
    GKL_BASIS_HAS_EIGENVALUES = 7, /* 0 or 1 */
    GKL_BASIS_VALIDATED = 8        /* 1 if it carries a validated blend and calibration, else 0 */
} gkl_basis_key_t;

/* Reads one number. Counts are exact. */
GKL_API gkl_status_t gkl_basis_value(const gkl_basis_t *basis, gkl_basis_key_t key, double *value);

/* The arrays of a basis. */
typedef enum gkl_basis_array {
    GKL_ARRAY_MEAN = 0,        /* T; NaN on land */
    GKL_ARRAY_MODES = 1,       /* N x T; zero on land */
    GKL_ARRAY_EIGENVALUES = 2, /* N, falling; divided by S as in equation 4 */
    GKL_ARRAY_EXPLAINED = 3    /* N; each mode's share of the total variance */
} gkl_basis_array_t;

/* Copies one array out. */
GKL_API gkl_status_t gkl_basis_read(const gkl_basis_t *basis, gkl_basis_array_t key, double *values);

/* Describes a variable: its pixels, its grid (0 dimensions for none; `shape` takes 3 values), whether it is
 * modelled in logarithms, and the root-mean-square error of its fill on the validation points (-1 if the
 * basis was not validated). Any output may be NULL. */
GKL_API gkl_status_t gkl_basis_variable(const gkl_basis_t *basis, int64_t variable, int64_t *pixels,
                                        int64_t *dimensions, int64_t *shape, int32_t *is_log,
                                        double *expected_error);

/* The note of the ensemble that the basis was made from, or "". It lives as long as the basis. */
GKL_API gkl_status_t gkl_basis_note(const gkl_basis_t *basis, const char **note);

/* Writes the S x N inner products (equation 6) of snapshots that have no gaps other than land. */
GKL_API gkl_status_t gkl_basis_project(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble,
                                       const gkl_options_t *options, double *coefficients);

/* Turns count x N coefficients into count x T snapshots (equation 5) of type GKL_FLOAT64 or GKL_FLOAT32. */
GKL_API gkl_status_t gkl_basis_reconstruct(const gkl_basis_t *basis, const double *coefficients,
                                           int64_t count, const gkl_options_t *options, gkl_type_t type,
                                           void *snapshots);

/* Tr EFE for the spaces of the first `modes` modes of two bases with the same pixels and weights: `modes`
 * if the spaces coincide, 0 if they are orthogonal. */
GKL_API gkl_status_t gkl_basis_commonality(const gkl_basis_t *first, const gkl_basis_t *second, int64_t modes,
                                           const gkl_options_t *options, double *commonality);

/* Saves a basis with all that it needs to fill new snapshots. The file is replaced atomically. */
GKL_API gkl_status_t gkl_basis_save(const gkl_basis_t *basis, const char *path);
GKL_API gkl_status_t gkl_basis_load(const char *path, gkl_basis_t **basis);

/* The same bytes in memory. Sets `size` to the bytes needed, and writes them unless `buffer` is NULL. */
GKL_API gkl_status_t gkl_basis_to_bytes(const gkl_basis_t *basis, void *buffer, int64_t capacity,
                                        int64_t *size);
GKL_API gkl_status_t gkl_basis_from_bytes(const void *buffer, int64_t size, gkl_basis_t **basis);
GKL_API void gkl_basis_free(gkl_basis_t *basis);

/* ## Fits */

/* Fits masked snapshots in a basis. The variables, grids, transforms, bounds and weights are the basis's;
 * only the times are the ensemble's. Unless it has times and the basis was validated with times, a
 * snapshot's answer does not depend on the others, beyond rounding. A singular M or an empty snapshot gives
 * a finite, flagged answer. The fit keeps the basis and the ensemble alive, but not a borrowed block. */
GKL_API gkl_status_t gkl_fit(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble,
                             const gkl_options_t *options, gkl_fit_t **fit);

/* Fits again after gkl_ensemble_rebind(). With one snapshot, neither this nor gkl_fit_fill() allocates after
 * its first call. */
GKL_API gkl_status_t gkl_fit_update(gkl_fit_t *fit);

/* Writes the count x N coefficients of the snapshots from `first` on. N is that of the fit's basis, so ask
 * gkl_learn() for both. */
GKL_API gkl_status_t gkl_fit_coefficients(const gkl_fit_t *fit, int64_t first, int64_t count,
                                          double *coefficients);

/* What a cell of the fill is. */
typedef enum gkl_flag {
    GKL_FLAG_OBSERVED = 0,
    GKL_FLAG_FILLED = 1,
    GKL_FLAG_WEAK = 2,      /* filled, but the snapshot's observations say little or nothing about it */
    GKL_FLAG_UNFILLABLE = 3 /* land: the fill and its error are NaN */
} gkl_flag_t;

/* Computes, for the snapshots from `first` on, the fill (observations as they were given), its standard
 * errors (0 where observed) and gkl_flag_t bytes. Each is count x T or NULL. `type` is GKL_FLOAT64 or
 * GKL_FLOAT32. Asking for all three at once is cheaper than asking in turn. */
GKL_API gkl_status_t gkl_fit_fill(const gkl_fit_t *fit, int64_t first, int64_t count, gkl_type_t type,
                                  void *filled, void *errors, uint8_t *flags);

/* Other results with one value for each cell. */
typedef enum gkl_field {
    GKL_FIELD_RECONSTRUCTION = 0, /* mean plus modes at every pixel; NaN on land */
    GKL_FIELD_RESIDUAL = 1,       /* observation minus reconstruction; 0 in gaps */
    GKL_FIELD_OUTLIER = 2         /* the residual in its own standard deviations, signed; 0 in gaps */
} gkl_field_t;

/* Computes count x T values of type GKL_FLOAT64 or GKL_FLOAT32 for the snapshots from `first` on. */
GKL_API gkl_status_t gkl_fit_field(const gkl_fit_t *fit, gkl_field_t field, int64_t first, int64_t count,
                                   gkl_type_t type, void *values);

/* The state of a snapshot's matrix M. */
typedef enum gkl_snapshot_status {
    GKL_SNAPSHOT_OK = 0,
    GKL_SNAPSHOT_ILL_CONDITIONED = 1, /* M's smallest eigenvalue is under 1e-8 */
    GKL_SNAPSHOT_SINGULAR = 2,
    GKL_SNAPSHOT_EMPTY = 3
} gkl_snapshot_status_t;

/* Numbers that describe one snapshot's fit. T and p leave land out. */
typedef enum gkl_diagnostic {
    GKL_DIAGNOSTIC_OBSERVED = 0,       /* pT, less the wild observations that a learnt basis sets aside */
    GKL_DIAGNOSTIC_MIN_EIGENVALUE = 1, /* of M, equation 11 */
    GKL_DIAGNOSTIC_MAX_EIGENVALUE = 2,
    GKL_DIAGNOSTIC_CONDITION = 3,     /* their ratio; infinite if M is singular */
    GKL_DIAGNOSTIC_LOWER_BOUND = 4,   /* p - 2 sqrt(pN/T), equation A13 */
    GKL_DIAGNOSTIC_UPPER_BOUND = 5,   /* p + 2 sqrt(pN/T) */
    GKL_DIAGNOSTIC_ADVISED_MODES = 6, /* pT/4, equation A14 */
    GKL_DIAGNOSTIC_STATUS = 7         /* a gkl_snapshot_status_t */
} gkl_diagnostic_t;

/* Writes `count` values for the snapshots from `first` on. M's eigenvalues are computed once, when first
 * needed. */
GKL_API gkl_status_t gkl_fit_diagnostic(gkl_fit_t *fit, gkl_diagnostic_t key, int64_t first, int64_t count,
                                        double *values);

/* Writes one snapshot's N x N matrix M. */
GKL_API gkl_status_t gkl_fit_matrix(gkl_fit_t *fit, int64_t snapshot, double *matrix);
GKL_API void gkl_fit_free(gkl_fit_t *fit);

/* ## Learning from gaps */

/* Learns a basis from marred snapshots and fits them in it. Either output may be NULL. The default method
 * needs no options; on data with no variance it returns a basis of no modes. It sets aside wild observations,
 * such as a stray -999, and so does the default fit in its basis: they stay in the fill as given, but nothing
 * else rests on them. */
GKL_API gkl_status_t gkl_learn(const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                               gkl_basis_t **basis, gkl_fit_t **fit);

/* Why an iteration ended. */
typedef enum gkl_stop {
    GKL_STOP_NONE = 0, /* the fit did not come from gkl_learn() */
    GKL_STOP_CONVERGED = 1,
    GKL_STOP_CAP = 2,
    GKL_STOP_CANCELLED = 3
} gkl_stop_t;

/* How the learning that made a fit ended, how many passes its history holds, and how many eigenvalues it
 * holds for each pass. Any output may be NULL. */
GKL_API gkl_status_t gkl_fit_outcome(const gkl_fit_t *fit, gkl_stop_t *stop, int64_t *passes, int64_t *width);

/* Writes each pass's relative change (`passes` values) and spectrum (passes x width). The change is that of
 * the filled values for the paper's iteration, and that of the noise level for the default, whose history
 * covers its last stage, on all the data. Either output may be NULL. */
GKL_API gkl_status_t gkl_fit_history(const gkl_fit_t *fit, double *changes, double *spectra);

/* Makes a mask of the observations that gkl_learn() hides to validate, given the same ensemble and options.
 */
GKL_API gkl_status_t gkl_validation_points(const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                                           gkl_mask_t **points);

/* ## Memory */

/* The calls whose memory can be estimated. */
typedef enum gkl_job {
    GKL_JOB_DECOMPOSE = 0,
    GKL_JOB_FIT = 1,  /* in a decomposed basis, and reading the fill */
    GKL_JOB_LEARN = 2 /* by the options' method, and reading the fill */
} gkl_job_t;

/* Estimates, from above, the most bytes that the library holds during a job on borrowed data, its results
 * included. Where the options leave the number of modes to be learnt, it assumes GKL_OPTION_MOST_MODES if
 * that is set, which makes the bound sure, and otherwise 31. */
GKL_API gkl_status_t gkl_peak_memory(gkl_job_t job, int64_t snapshots, int64_t pixels,
                                     const gkl_options_t *options, int64_t *bytes);

/* ## Recognition */

/* How a probe's coefficients a are compared with an enrolled snapshot's b. For a masked probe, each is
 * weighted by its M divided by p, so that only what was seen counts. */
typedef enum gkl_distance {
    GKL_DISTANCE_WHITENED = 0,  /* cosine, after discounting the ways in which one label's snapshots differ */
    GKL_DISTANCE_EUCLIDEAN = 1, /* in the data's units */
    GKL_DISTANCE_COSINE = 2,    /* 1 less the cosine of the angle, from 0 to 2 */
    GKL_DISTANCE_MAHALANOBIS = 3 /* in each mode's standard deviations */
} gkl_distance_t;

/* What a probe is taken for. */
typedef enum gkl_verdict {
    GKL_VERDICT_KNOWN = 0,   /* its nearest label */
    GKL_VERDICT_UNKNOWN = 1, /* of the basis's class, but like no label */
    GKL_VERDICT_OUTSIDE = 2  /* not of the class at all: not a face */
} gkl_verdict_t;

/* Makes an empty gallery, which keeps the basis alive. */
GKL_API gkl_status_t gkl_gallery_create(const gkl_basis_t *basis, gkl_gallery_t **gallery);

/* Adds the ensemble's snapshots, complete or masked, under S `labels`, and calibrates the thresholds again.
 * An empty snapshot is an error. After a failure the gallery is as it was. */
GKL_API gkl_status_t gkl_gallery_enroll(gkl_gallery_t *gallery, const gkl_ensemble_t *ensemble,
                                        const int64_t *labels, const gkl_options_t *options);

/* Removes a label, its name and its snapshots. A label that is not enrolled is an error. */
GKL_API gkl_status_t gkl_gallery_remove(gkl_gallery_t *gallery, int64_t label);

/* Gives an enrolled label a name, which is copied and saved with the gallery. */
GKL_API gkl_status_t gkl_gallery_set_name(gkl_gallery_t *gallery, int64_t label, const char *name);

/* An enrolled label's name, or NULL if it has none. It stays valid until the gallery changes. */
GKL_API gkl_status_t gkl_gallery_name(const gkl_gallery_t *gallery, int64_t label, const char **name);

/* Counts the enrolled snapshots and their distinct labels, and lends the basis: do not free it. Any output
 * may be NULL. */
GKL_API gkl_status_t gkl_gallery_contents(const gkl_gallery_t *gallery, int64_t *snapshots, int64_t *labels,
                                          const gkl_basis_t **basis);

/* Writes each enrolled snapshot's label, in the order of enrolment. */
GKL_API gkl_status_t gkl_gallery_labels(const gkl_gallery_t *gallery, int64_t *labels);

/* Sets the largest `distance` at which a probe is known, and for all distances the largest residual of a
 * probe of the class. A negative value restores the calibrated rule. */
GKL_API gkl_status_t gkl_gallery_set_thresholds(gkl_gallery_t *gallery, gkl_distance_t distance, double known,
                                                double outside);

/* Reads the thresholds in force. `outside` is -1 under the calibrated rule, which weighs more than the
 * residual. Either output may be NULL. */
GKL_API gkl_status_t gkl_gallery_thresholds(const gkl_gallery_t *gallery, gkl_distance_t distance,
                                            double *known, double *outside);

/* For each of S probes, writes the `nearest` distinct labels and their distances (S x nearest, nearest
 * first), the distance from the modes' span (S, scaled up to a whole snapshot) and a gkl_verdict_t (S). Any
 * output may be NULL. An empty gallery, an empty probe, and more labels than are enrolled are errors. */
GKL_API gkl_status_t gkl_gallery_query(const gkl_gallery_t *gallery, const gkl_ensemble_t *probes,
                                       int64_t nearest, const gkl_options_t *options, int64_t *labels,
                                       double *distances, double *residuals, int32_t *verdicts);

/* Groups the enrolled snapshots, ignoring their labels, into `count` clusters by Ward's method, and writes
 * each one's cluster. Clusters are numbered from 0 in the order of their first snapshots. */
GKL_API gkl_status_t gkl_gallery_cluster(const gkl_gallery_t *gallery, int64_t count,
                                         const gkl_options_t *options, int64_t *clusters);

/* A gallery is saved and loaded like a basis, and holds its basis. */
GKL_API gkl_status_t gkl_gallery_save(const gkl_gallery_t *gallery, const char *path);
GKL_API gkl_status_t gkl_gallery_load(const char *path, gkl_gallery_t **gallery);
GKL_API gkl_status_t gkl_gallery_to_bytes(const gkl_gallery_t *gallery, void *buffer, int64_t capacity,
                                          int64_t *size);
GKL_API gkl_status_t gkl_gallery_from_bytes(const void *buffer, int64_t size, gkl_gallery_t **gallery);
GKL_API void gkl_gallery_free(gkl_gallery_t *gallery);

/* ## Sensors */

/* How each next sensor is chosen. */
typedef enum gkl_placement {
    GKL_PLACEMENT_GREEDY = 0, /* where it most reduces the posterior variance; see docs/sensors.md */
    GKL_PLACEMENT_QR = 1 /* pivoted QR of as many modes as sensors (Q-DEIM); past N, by largest leverage */
} gkl_placement_t;

/* Chooses `count` more pixels to measure, best first, given `installed_count` that are measured already.
 * `allowed` is NULL or T bytes, zero where no sensor may go. Land is never chosen, and ties go to the lowest
 * pixel. `errors` is NULL or takes, after each sensor, the expected root-mean-square error of the shrunk
 * fit's reconstruction. A basis without eigenvalues is taken to have equal ones. */
GKL_API gkl_status_t gkl_place_sensors(const gkl_basis_t *basis, int64_t count, const uint8_t *allowed,
                                       const int64_t *installed, int64_t installed_count,
                                       const gkl_options_t *options, int64_t *positions, double *errors);

/* Prepares the fit of readings at `count` distinct pixels. The options are those of gkl_fit(). */
GKL_API gkl_status_t gkl_sensors_create(const gkl_basis_t *basis, const int64_t *positions, int64_t count,
                                        const gkl_options_t *options, gkl_sensors_t **sensors);

/* Turns `snapshots` rows of finite readings, in the order of the positions, into rows of N `coefficients` and
 * of T `filled` values of type GKL_FLOAT64 or GKL_FLOAT32. Either output may be NULL. Each costs one
 * matrix-vector product. */
GKL_API gkl_status_t gkl_sensors_reconstruct(const gkl_sensors_t *sensors, const double *readings,
                                             int64_t snapshots, const gkl_options_t *options,
                                             double *coefficients, gkl_type_t type, void *filled);
GKL_API void gkl_sensors_free(gkl_sensors_t *sensors);

/* ## Sharing pixels among processes */

/* Replaces `count` values by their sum over all processes, or by their maximum if `maximum` is nonzero.
 * Every process must get the same bits. Returns 0 on success. */
typedef int32_t (*gkl_reduce_fn)(void *user, double *values, int64_t count, int32_t maximum);

/* Every process offers `pixel_bytes` bytes for each of its own pixels in [own_first, own_first + own_count),
 * and receives those of [want_first, want_first + want_count) from whoever offers them. Pixels are numbered
 * over all processes. Returns 0 on success. */
typedef int32_t (*gkl_exchange_fn)(void *user, int64_t pixel_bytes, const void *own, int64_t own_first,
                                   int64_t own_count, void *wanted, int64_t want_first, int64_t want_count);

/* Declares that the ensemble holds the pixels from `first_pixel` on, perhaps none, of `total_pixels` that are
 * spread over processes. It is collective; a process whose ensemble could not be made passes NULL, and all
 * then fail. Call it before describing variables and grids, whose sizes then count all pixels. Calls that
 * take the ensemble or a fit of it become collective, and a failure in one process ends them in all with the
 * same status. libgappykl_mpi does this for an MPI communicator. */
GKL_API gkl_status_t gkl_ensemble_set_share(gkl_ensemble_t *ensemble, int64_t first_pixel,
                                            int64_t total_pixels, gkl_reduce_fn reduce,
                                            gkl_exchange_fn exchange, void *user);

#ifdef __cplusplus
}
#endif

#endif

/* Chooses pixels on ORL people 1-32, and reconstructs people 33-40 from those pixels alone. */
#include "common.h"

#include <math.h>

enum { KNOWN = 32 * PICTURES, NEW = 8 * PICTURES, MOST = 100 };

static uint8_t faces[PEOPLE * PICTURES][FACE];
static double readings[NEW * MOST], filled[NEW][FACE];

int main(int argc, char **argv)
{
    read_faces_named(argc, argv, faces);
    gkl_basis_t *basis = basis_of(faces, GKL_UINT8, KNOWN, FACE, 250);
    int64_t positions[MOST];
    double expected[MOST];
    check(gkl_place_sensors(basis, MOST, nullptr, nullptr, 0, nullptr, positions, expected));
    for (int count = 25; count <= MOST; count *= 2) {
        for (int s = 0; s < NEW; s++)
            for (int j = 0; j < count; j++)
                readings[s * count + j] = faces[KNOWN + s][positions[j]];
        gkl_sensors_t *sensors = nullptr;
        check(gkl_sensors_create(basis, positions, count, nullptr, &sensors));
        check(gkl_sensors_reconstruct(sensors, readings, NEW, nullptr, nullptr, GKL_FLOAT64, filled));
        gkl_sensors_free(sensors);
        double squares = 0;
        for (int s = 0; s < NEW; s++)
            for (int i = 0; i < FACE; i++)
                squares += pow(filled[s][i] - faces[KNOWN + s][i], 2);
        printf("%3d sensors: error %.1f grey levels, expected %.1f\n", count, sqrt(squares / NEW / FACE),
               expected[count - 1]);
    }
    gkl_basis_free(basis);
    return 0;
}

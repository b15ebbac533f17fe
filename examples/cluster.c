/* The energy of a cluster of atoms under the Lennard-Jones potential: three variables an atom.
 *   gpuea run pso --objective examples/cluster.c --dim 12 --lower=-1.5 --upper 1.5
 * The least energy of four atoms is -6. */
#include <math.h>

static double pair_energy(const double *a, const double *b)
{
    double squared = 0;
    for (int k = 0; k < 3; k++)
        squared += (a[k] - b[k]) * (a[k] - b[k]);
    double sixth = pow(squared, -3);
    return 4 * sixth * (sixth - 1);
}

double objective(const double *x, int n)
{
    double energy = 0;
    for (int i = 0; i + 3 <= n; i += 3)
        for (int j = 0; j < i; j += 3)
            energy += pair_energy(x + i, x + j);
    return energy;
}

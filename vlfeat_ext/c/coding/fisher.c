/* The Fisher vector: how n rows would pull on each mean and each deviation of a mixture.
 *
 *     u[k,d] = sum_i q[i,k]  z[i,k,d]        / (n sqrt(prior[k]))
 *     v[k,d] = sum_i q[i,k] (z[i,k,d]^2 - 1) / (n sqrt(2 prior[k]))
 *
 * where q is the posterior and z = (x - mean) / deviation. As in VLFeat, all of u comes first,
 * then all of v, each one component after another. Weights of rows multiply q, and n is their sum.
 *
 * Perronnin, Sanchez and Mensink, "Improving the Fisher kernel for large-scale image
 * classification", ECCV 2010. */
#include <math.h>

#include "../simd.h"
#include "coding.h"

static void write_gradients(Moments sums, Mixture mixture, double rows, float *out) {
    size_t components = mixture.means.count, dims = mixture.means.dims;
    float *u = out, *v = out + components * dims;
    for (size_t k = 0; k < components; k++) {
        /* Mass needs a row and a prior of MIN_PRIOR, so this never divides by zero. */
        double mass = sums.mass[k], weight = mass > 0 ? 1 / (rows * sqrt(mixture.priors[k])) : 0;
        for (size_t i = k * dims; i < (k + 1) * dims; i++) {
            u[i] = (float)(sums.first[i] * weight);
            v[i] = (float)((sums.second[i] - mass) * (weight * M_SQRT1_2));
        }
    }
}

Status fisher(Rows x, const float *weights, Mixture mixture, bool improved, float *out) {
    double *sums = valloc_bytes(moments_length(mixture.means) * sizeof *sums);
    Status status = sums ? moments(x, weights, mixture, sums) : NO_MEMORY;
    if (status == DONE) {
        write_gradients(moments_in(sums, mixture.means), mixture, total_weight(weights, x.count), out);
        status = finish_encoding(out, 2 * mixture.means.count * mixture.means.dims, improved);
    }
    free(sums);
    return status;
}

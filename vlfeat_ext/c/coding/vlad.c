/* VLAD, the vector of locally aggregated descriptors:
 *
 *     v[k,d] = sum of (x[i,d] - centre[k,d]) over the rows i whose nearest centre is k
 *
 * one centre after another, as in VLFeat. Residuals are formed, weighted and added in float64.
 *
 * Jegou, Douze, Schmid and Perez, "Aggregating local descriptors into a compact image
 * representation", CVPR 2010. */
#include "../simd.h"
#include "coding.h"

static void add_residuals(Rows x, const float *weights, Rows centres, const int64_t *winners, double *sums) {
    for (size_t i = 0; i < x.count; i++) {
        size_t start = (size_t)winners[i] * x.dims;
        const float *row = x.values + i * x.dims, *centre = centres.values + start;
        double weight = weights ? weights[i] : 1;
        for (size_t d = 0; d < x.dims; d++) sums[start + d] += weight * ((double)row[d] - centre[d]);
    }
}

Status vlad(Rows x, const float *weights, Rows centres, bool improved, float *out) {
    size_t length = centres.count * centres.dims;
    int64_t *winners = valloc_bytes(x.count * sizeof *winners);
    double *sums = valloc_bytes(length * sizeof *sums);
    Status status = winners && sums ? nearest(x, centres, winners) : NO_MEMORY;
    if (status == DONE) {
        memset(sums, 0, length * sizeof *sums);
        add_residuals(x, weights, centres, winners, sums);
        for (size_t i = 0; i < length; i++) out[i] = (float)sums[i];
        status = finish_encoding(out, length, improved);
    }
    free(winners);
    free(sums);
    return status;
}

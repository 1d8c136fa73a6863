/* The bag of visual words:
 *
 *     h[k] = (the number of rows whose nearest centre is k) / n
 *
 * where a row counts as many times as its weight says.
 *
 * Csurka, Dance, Fan, Willamowski and Bray, "Visual categorization with bags of keypoints", 2004. */
#include "../simd.h"
#include "coding.h"

Status bovw(Rows x, const float *weights, Rows centres, float *out) {
    int64_t *winners = valloc_bytes(x.count * sizeof *winners);
    double *counts = calloc(centres.count, sizeof *counts);
    Status status = winners && counts ? nearest(x, centres, winners) : NO_MEMORY;
    if (status == DONE) {
        for (size_t i = 0; i < x.count; i++) counts[winners[i]] += weights ? weights[i] : 1;
        double rows = x.count ? total_weight(weights, x.count) : 1; /* no rows give zeros */
        for (size_t k = 0; k < centres.count; k++) out[k] = (float)(counts[k] / rows);
    }
    free(winners);
    free(counts);
    return status;
}

/* The sums that both a step of EM and the Fisher vector are made from:
 *
 *     mass[k] = sum_i q[i,k],   first[k,d] = sum_i q[i,k] z[i,k,d],   second[k,d] likewise of z^2
 *
 * where q is the posterior and z = (x - mean) / deviation. They are taken about each component's
 * own mean, so nothing cancels however far the data lie from zero. On real descriptors only 5 to 13
 * posteriors a row exceed 1e-6 (K of 16 to 256); like VLFeat, we add only those.
 *
 * Dempster, Laird and Rubin, "Maximum likelihood from incomplete data via the EM algorithm", 1977. */
#include <math.h>

#include "posteriors.h"

#define MIN_POSTERIOR 1e-6f

enum {
    SPAN = 4,                    /* vectors of a row whose sums are held in registers together */
    LISTED = 64,                 /* components whose members are listed together: one bit each */
    BATCH_ROWS = 16 * TILE_ROWS, /* rows added in float32 before their sums move into float64 */
};

/* One component's share of a tile. */
typedef struct {
    uint64_t members; /* a bit for each row whose posterior counts */
    const float *posteriors;
    const vfloat *scales;
    const float *mean;
    vfloat *first, *second;
} Share;

static uint64_t members_of(const Tile *tile, const vfloat *posteriors) {
    uint64_t members = 0;
    UNROLLED for (size_t strip = 0; strip < TILE_VECTORS; strip += STRIP) {
        if (strip >= tile_filled(tile)) break;
        UNROLLED for (size_t v = strip; v < strip + STRIP; v++)
            members |= (uint64_t)vbits(posteriors[v] >= MIN_POSTERIOR) << (v * LANES);
    }
    return members & (UINT64_MAX >> (TILE_ROWS - tile->count));
}

/* Adds `span` vectors of each member, from vector `start` on, and returns the members' mass. */
INLINE float add_span(const Tile *tile, Share share, size_t start, int span) {
    vfloat mean[SPAN], first[SPAN] = {0}, second[SPAN] = {0};
    float mass = 0;
    UNROLLED for (int v = 0; v < span; v++) {
        size_t d = (start + v) * LANES; /* only a span's last vector can be a partial one */
        mean[v] = vload_some(share.mean + d, v + 1 < span ? LANES : tile->dims - d);
    }
    for (uint64_t left = share.members; left; left &= left - 1) {
        size_t row = (size_t)__builtin_ctzll(left);
        const vfloat *x = tile->rows + row * tile->vectors + start;
        float q = share.posteriors[row];
        mass += q;
        UNROLLED for (int v = 0; v < span; v++) {
            vfloat z = (x[v] - mean[v]) * share.scales[start + v], weighted = q * z;
            first[v] += weighted;
            second[v] += weighted * z;
        }
    }
    UNROLLED for (int v = 0; v < span; v++) {
        share.first[start + v] += first[v];
        share.second[start + v] += second[v];
    }
    return mass;
}

INLINE float add_share(const Tile *tile, Share share) {
    size_t start = 0;
    for (; tile->vectors - start > SPAN; start += SPAN) add_span(tile, share, start, SPAN);
    switch (tile->vectors - start) { /* a constant span lets the compiler unroll */
    case 1: return add_span(tile, share, start, 1);
    case 2: return add_span(tile, share, start, 2);
    case 3: return add_span(tile, share, start, 3);
    default: return add_span(tile, share, start, SPAN);
    }
}

static void weigh(float *posteriors, const float *weights, size_t count) {
    for (size_t row = 0; row < count; row++) posteriors[row] *= weights[row];
}

/* How many members a component has cannot be predicted. Listing them first, without branches,
 * lets the processor recover from each wrong guess while it is still adding. */
static void add_tile(Scorer *scorer, const float *weights, Rows means, double *mass, vfloat *first,
                     vfloat *second) {
    const Tile tile = scorer->tile;
    for (size_t from = 0; from < means.count; from += LISTED) {
        uint64_t members[LISTED], occupied = 0;
        for (size_t i = 0; i < smaller(LISTED, means.count - from); i++) {
            members[i] = members_of(&tile, scorer->posteriors + (from + i) * TILE_VECTORS);
            occupied |= (uint64_t)(members[i] != 0) << i;
        }
        for (; occupied; occupied &= occupied - 1) {
            size_t k = from + (size_t)__builtin_ctzll(occupied);
            float *posteriors = (float *)(scorer->posteriors + k * TILE_VECTORS);
            if (weights) weigh(posteriors, weights, tile.count); /* only now, or light rows would drop out */
            Share share = {
                .members = members[k - from],
                .posteriors = posteriors,
                .scales = scorer->scales + k * tile.vectors,
                .mean = means.values + k * means.dims,
                .first = first + k * tile.vectors,
                .second = second + k * tile.vectors,
            };
            mass[k] += add_share(&tile, share);
        }
    }
}

static void add_batch(const Scorer *scorer, const vfloat *batch, double *sums) {
    size_t dims = scorer->tile.dims;
    for (size_t k = 0; k < scorer->components; k++) {
        const float *padded = (const float *)(batch + k * scorer->tile.vectors);
        for (size_t d = 0; d < dims; d++) sums[k * dims + d] += padded[d];
    }
}

Status moments(Rows x, const float *weights, Mixture mixture, double *out) {
    Scorer scorer;
    bool opened = scorer_open(&scorer, mixture);
    size_t vectors = scorer.components * scorer.tile.vectors;
    vfloat *first = opened ? allocate_vectors(2 * vectors) : NULL;
    Status status = NO_MEMORY;
    if (first) {
        vfloat *second = first + vectors;
        Moments sums = moments_in(out, mixture.means);
        memset(out, 0, moments_length(mixture.means) * sizeof *out);
        for (size_t batch = 0; batch < x.count; batch += BATCH_ROWS) {
            memset(first, 0, 2 * vectors * sizeof *first);
            for (size_t start = batch; start < smaller(batch + BATCH_ROWS, x.count); start += TILE_ROWS) {
                scorer_run(&scorer, x, start);
                add_tile(&scorer, weights ? weights + start : NULL, mixture.means, sums.mass, first, second);
            }
            add_batch(&scorer, first, sums.first);
            add_batch(&scorer, second, sums.second);
        }
        *sums.log_likelihood = scorer.log_likelihood;
        status = isfinite(scorer.log_likelihood) ? DONE : OUT_OF_RANGE;
    }
    free(first);
    scorer_close(&scorer);
    return status;
}

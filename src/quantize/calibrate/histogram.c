#include "quantize/calibrate/histogram.h"

#include "base/numbers.h"

enum { BINS = HISTOGRAM_BINS, ENTROPY_STRIDE = 16, ERROR_ROUNDS = 3 };

/* The bins from `first` up to `end`. */
typedef struct {
    int first, end;
} Cut;

static double bin_edge(const ValueHistogram *histogram, double bin) {
    Range range = histogram->range;
    return range.low + ((double)range.high - range.low) * bin / BINS;
}

static Range cut_range(const ValueHistogram *histogram, Cut cut) {
    return (Range){(float)bin_edge(histogram, cut.first), (float)bin_edge(histogram, cut.end)};
}

void histogram_add(ValueHistogram *histogram, const float *values, size_t count) {
    float low = histogram->range.low, width = histogram->range.high - low;
    float bins_per_unit = width > 0 ? BINS / width : 0;
    uint64_t zeros = 0;
    for (size_t i = 0; i < count; i++) {
        float place = (values[i] - low) * bins_per_unit;
        histogram->bins[(int)CLAMP(place, 0.0F, BINS - 1.0F)] += values[i] != 0;
        zeros += values[i] == 0;
    }
    histogram->zeros += zeros;
}

Range range_by_percentile(const ValueHistogram *histogram, double percentile) {
    double total = (double)histogram->zeros;
    for (int bin = 0; bin < BINS; bin++)
        total += (double)histogram->bins[bin];
    double spare = total * (100 - percentile) / 100;
    Cut cut = {0, BINS};
    for (double left = spare; cut.first < BINS - 1; cut.first++) {
        left -= (double)histogram->bins[cut.first];
        if (left < 0 || bin_edge(histogram, cut.first + 1) > 0) break;
    }
    for (double left = spare; cut.end > cut.first + 1; cut.end--) {
        left -= (double)histogram->bins[cut.end - 1];
        if (left < 0 || bin_edge(histogram, cut.end - 1) < 0) break;
    }
    return cut_range(histogram, cut);
}

/* Sums of x^0, x^1 and x^2 over the bins before one. */
typedef struct {
    double count, sum, squares;
} Moments;

static double squared_distance(Moments end, Moments first, double from) {
    return end.squares - first.squares - 2 * from * (end.sum - first.sum) +
           from * from * (end.count - first.count);
}

static double squared_error(const ValueHistogram *histogram, const Moments *before, Cut cut,
                            int steps) {
    Range range = cut_range(histogram, cut);
    double step = (double)range_span(range) / steps;
    return (before[cut.end].count - before[cut.first].count) * step * step / 12 +
           squared_distance(before[cut.first], before[0], range.low) +
           squared_distance(before[BINS], before[cut.end], range.high);
}

Range range_by_squared_error(const ValueHistogram *histogram, int steps) {
    Moments before[BINS + 1] = {{0}};
    for (int bin = 0; bin < BINS; bin++) {
        double count = (double)histogram->bins[bin], x = bin_edge(histogram, bin + 0.5);
        before[bin + 1] = (Moments){before[bin].count + count, before[bin].sum + count * x,
                                    before[bin].squares + count * x * x};
    }
    Cut best = {0, BINS};
    double least = squared_error(histogram, before, best, steps);
    for (int round = 0; round < 2 * ERROR_ROUNDS; round++) {
        Cut start = best;
        for (int edge = 0; edge <= BINS; edge++) {
            Cut cut = round % 2 ? (Cut){edge, start.end} : (Cut){start.first, edge};
            if (cut.first >= cut.end) continue;
            double error = squared_error(histogram, before, cut, steps);
            if (error >= least) continue;
            least = error;
            best = cut;
        }
    }
    return cut_range(histogram, best);
}

/* The reference piles clipped values into the end bins. The candidate drops them, and spreads each
 * step's count evenly over its bins that are not empty. */
static double divergence(const uint64_t *bins, Cut cut, int steps) {
    double below = 0, inside = 0, above = 0, sum = 0;
    for (int bin = 0; bin < BINS; bin++)
        *(bin < cut.first ? &below : bin < cut.end ? &inside : &above) += (double)bins[bin];
    double total = below + inside + above;
    for (int step = 0, width = cut.end - cut.first; step < steps; step++) {
        Cut part = {cut.first + step * width / steps, cut.first + (step + 1) * width / steps};
        double count = 0, used = 0;
        for (int bin = part.first; bin < part.end; bin++) {
            count += (double)bins[bin];
            used += bins[bin] > 0;
        }
        double candidate = count > 0 ? count / used / inside : 0.1 / total;
        for (int bin = part.first; bin < part.end; bin++) {
            double piled = (bin == cut.first ? below : 0) + (bin == cut.end - 1 ? above : 0);
            double reference = ((double)bins[bin] + piled) / total;
            if (reference > 0) sum += reference * log(reference / candidate);
        }
    }
    return sum;
}

Range range_by_entropy(const ValueHistogram *histogram, int steps) {
    Range range = histogram->range;
    if (!(range.high > range.low)) return range;
    int zero = (int)CLAMP(BINS * (-(double)range.low / ((double)range.high - range.low)), 0, BINS);
    Cut best = {0, BINS};
    double least = INFINITY;
    for (int reach = MAX(zero, BINS - zero); reach > 0; reach -= ENTROPY_STRIDE) {
        Cut cut = {MAX(zero - reach, 0), MIN(zero + reach, (int)BINS)};
        /* With under two bins a step, rounding looks free and every tail is cut. */
        if (cut.end - cut.first < 2 * steps) break;
        double found = divergence(histogram->bins, cut, steps);
        if (found >= least) continue;
        least = found;
        best = cut;
    }
    return cut_range(histogram, best);
}

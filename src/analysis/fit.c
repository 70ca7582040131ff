#include "analysis/fit.h"

#include <float.h>
#include <math.h>

#include "analysis/score.h"
#include "base/noise.h"
#include "base/numbers.h"
#include "graph/values.h"

enum { LEAST_FOR_OFFSET = 6 }; /* points */

/* An offset must explain this many times the error of one point, or it is taken for chance. */
static const double OFFSET_EVIDENCE = 16;
static const double GAIN_TOLERANCE = 0.05;

/* Over one channel's unsaturated points, with x the original's value and y the twin's. */
typedef struct {
    double count, x, y, xx, xy, yy;
} Moments;

typedef struct {
    const Twin *twin;
    size_t channels;
    Moments *moments;
    double signal, noise;
    size_t points, zeros; /* the latter in both tensors */
    float low, high;
} Gathering;

static void gather_row(Gathering *gathering, const float *original, const float *came) {
    const Twin *twin = gathering->twin;
    for (size_t c = 0; c < gathering->channels; c++) {
        double x = original[c], y = came[c];
        if (!isfinite(x) || !isfinite(y)) continue;
        gathering->low = MIN(gathering->low, original[c]);
        gathering->high = MAX(gathering->high, original[c]);
        double clamped = CLAMP(x, twin->low, twin->high);
        gathering->signal += clamped * clamped;
        gathering->noise += (y - clamped) * (y - clamped);
        gathering->points++;
        gathering->zeros += x == 0 && y == 0;
        /* An exact 0 may be a ReLU's, which a symmetric range does not show as saturation. */
        if (y <= twin->low || y >= twin->high || (x == 0 && y == 0)) continue;
        Moments *m = &gathering->moments[c];
        *m = (Moments){m->count + 1,  m->x + x,      m->y + y,
                       m->xx + x * x, m->xy + x * y, m->yy + y * y};
    }
}

static bool gather(Gathering *gathering, const Probes *probes, float *came) {
    const Twin *twin = gathering->twin;
    size_t channels = gathering->channels, rows = tensor_elements(twin->original) / channels;

    size_t stride = divide_up(rows, divide_up(probes->rows, probes->count));
    Tensor one_row = *twin->last;
    one_row.shape = (Shape){1, {(int32_t)channels}};
    for (size_t probe = 0; probe < probes->count; probe++) {
        const float *original = runner_tensor(probes->floats[probe], twin->original);
        const char *stored = runner_tensor(probes->quantized[probe], twin->last);
        for (size_t first = 0; first < rows; first += stride) {
            size_t row = first + noise_bits(probe * rows + first) % MIN(stride, rows - first);
            TRY(tensor_to_reals(&one_row, stored + row * tensor_bytes(&one_row), came));
            gather_row(gathering, original + row * channels, came);
        }
    }
    return true;
}

typedef struct {
    double slope, shift;
    double left;   /* the squared error */
    double spread; /* of x, about what the line was fitted around */
    double terms;
} Line;

static Line fit_line(const Moments *m, bool may_shift) {
    Line plain = {m->xy / m->xx, 0, fmax(m->yy - m->xy * m->xy / m->xx, 0), m->xx, 1};
    double xx = m->xx - m->x * m->x / m->count, xy = m->xy - m->x * m->y / m->count;
    if (!may_shift || m->count < LEAST_FOR_OFFSET || xx < 1e-6 * m->xx) return plain;
    double left = fmax(m->yy - m->y * m->y / m->count - xy * xy / xx, 0);
    if (plain.left - left <= OFFSET_EVIDENCE * left / (m->count - 2)) return plain;
    return (Line){xy / xx, (m->y - xy / xx * m->x) / m->count, left, xx, 2};
}

/* The error of one point, in a channel with too few of them to tell its own. */
static double usual_variance(const Gathering *gathering, bool may_shift) {
    double logs = 0, count = 0, floor = (double)gathering->twin->step * gathering->twin->step / 12;
    for (const Moments *m = gathering->moments; m < gathering->moments + gathering->channels; m++) {
        if (!(m->xx > 0) || m->count < 3) continue;
        Line line = fit_line(m, may_shift);
        logs += log(fmax(line.left / (m->count - line.terms), fmax(floor, DBL_MIN)));
        count++;
    }
    return count ? exp(logs / count) : floor;
}

static double error_of(const Moments *m, double gain, double offset) {
    return fmax(m->yy - 2 * gain * m->xy - 2 * offset * m->y + gain * gain * m->xx +
                    2 * gain * offset * m->x + offset * offset * m->count,
                0);
}

/* A pool has few values to fit by, but passes on the gains of its input, which has many. */
static void inherit_gains(const Gathering *gathering, const Twin *parent, double rescaled,
                          Fit *fit) {
    double inherited = 0;
    for (size_t c = 0; c < gathering->channels; c++)
        if (fit->gains[c] != 0 && parent->gains[c] != 0)
            inherited += error_of(&gathering->moments[c], parent->gains[c], parent->offsets[c]);
    if (inherited > 2 * rescaled) return;
    for (size_t c = 0; c < gathering->channels; c++) {
        if (parent->gains[c] == 0) continue;
        fit->gains[c] = parent->gains[c];
        fit->offsets[c] = parent->offsets[c];
    }
}

static double improvement_of(const Gathering *gathering, double plain, double fitted) {
    /* Between floats, anything below this is float32's own rounding. */
    return plain > 1e-9 * gathering->signal ? plain / fmax(fitted, 1e-12 * plain) : 1;
}

static void fit_offsets(const Gathering *gathering, Fit *fit) {
    double plain = 0, shifted = 0;
    for (size_t c = 0; c < gathering->channels; c++) {
        const Moments *m = &gathering->moments[c];
        fit->gains[c] = 1;
        if (m->count < LEAST_FOR_OFFSET) continue;
        fit->offsets[c] = (float)((m->y - m->x) / m->count);
        plain += error_of(m, 1, 0);
        shifted += error_of(m, 1, fit->offsets[c]) * (m->count + 1) / (m->count - 1);
    }
    fit->improvement = improvement_of(gathering, plain, shifted);
}

static void fit_channels(const Gathering *gathering, const Twin *parent, Fit *fit) {
    /* Where a ReLU's zeros stay zeros there are no offsets, and its corner would fake some. */
    bool may_shift = gathering->low < 0 || gathering->zeros < gathering->points / 20;
    double usual = usual_variance(gathering, may_shift), plain = 0, rescaled = 0, variation = 0;
    double logs = 0, known = 0;
    for (size_t c = 0; c < gathering->channels; c++) {
        const Moments *m = &gathering->moments[c];
        if (!(m->xx > 0)) continue;
        Line line = fit_line(m, may_shift);
        double variance = (line.left + usual) / (m->count - line.terms + 1);
        if (!(sqrt(variance / line.spread) < GAIN_TOLERANCE * fabs(line.slope)) ||
            !isnormal((float)line.slope) || !isfinite((float)line.shift))
            continue;
        fit->gains[c] = (float)line.slope;
        fit->offsets[c] = (float)line.shift;
        double before = error_of(m, 1, 0),
               after = variance * (m->count + line.terms); /* on new points */
        plain += before;
        rescaled += after;
        logs += before > after && after > 0 ? log(before / after) : 0;
        known++;
        variation += m->yy - m->y * m->y / m->count;
    }
    fit->rescaled_sqnr = rescaled > 0 ? decibels(variation, rescaled) : 0;
    fit->improvement = improvement_of(gathering, plain, rescaled);
    if (fit->improvement > 1) fit->improvement = fmax(fit->improvement, exp(logs / known));
    if (parent && parent->gains) inherit_gains(gathering, parent, rescaled, fit);
}

bool fit_twin(Arena *arena, const Twin *twin, const Twin *parent, Leeway leeway,
              const Probes *probes, Fit *fit) {
    SCOPED_ARENA(scratch);
    Gathering gathering = {twin, shape_channels(&twin->original->shape)};
    float *came;
    TRY(ALLOCATE(&scratch, gathering.moments, gathering.channels));
    TRY(ALLOCATE(&scratch, came, gathering.channels));
    TRY(gather(&gathering, probes, came));
    *fit = (Fit){decibels(gathering.signal, gathering.noise), .low = gathering.low,
                 .high = gathering.high};
    TRY(ALLOCATE(arena, fit->gains, gathering.channels));
    TRY(ALLOCATE(arena, fit->offsets, gathering.channels));
    if (leeway == LEEWAY_OFFSET)
        fit_offsets(&gathering, fit);
    else
        fit_channels(&gathering, parent, fit);
    if (leeway == LEEWAY_NONE) fit->improvement = 1;
    return true;
}

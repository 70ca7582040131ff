/* What comparing a quantized model with its float original finds. It points into neither. */
#ifndef ANALYSIS_COMPARISON_H
#define ANALYSIS_COMPARISON_H

#include "analysis/provenance.h"
#include "analysis/score.h"

enum { HISTOGRAM_BINS = 64 };

typedef struct {
    const char *name;
    Score score;
    size_t part_count; /* how many of the following entries are its parts */
    bool is_part;
} OutputError;

/* A share, and its 95% confidence interval. */
typedef struct {
    double value, low, high;
} Estimate;

typedef struct {
    Estimate before, after, change;
} Hits;

typedef struct {
    const char *output; /* NULL without labels */
    size_t samples;
    Hits top1, top5;
    bool has_top5; /* there are more classes than that */
} Accuracy;

typedef struct {
    bool are_known;
    bool share_scale; /* one scale for all of several output channels */
    double sqnr, worst_channel_sqnr;
} WeightError;

/* Of a float activation that has a twin. Values are in the twin's terms, if that is rescaled. */
typedef struct {
    const char *name, *twin_name;
    const char *operator_name; /* "INPUT" for an input */
    const char *reader_name;   /* the operator that alone reads it, or NULL */
    size_t tensor;             /* its index in the float graph */
    size_t position;           /* its operator's; 0 for an input */
    Shape shape;
    TareType type;
    bool is_input, is_rescaled;

    float low, high, step; /* what its codes can hold; infinite and 0 for floats */
    int32_t zero_point;
    size_t levels, levels_used;

    /* Against the float model; and against the float operator on the quantized model's operands,
     * which leaves the error that this layer adds. */
    Difference accumulated, alone;
    double clipping_noise, rounding_noise; /* the parts of alone.noise that its range explains */
    double saturated;                      /* a share of its values */
    WeightError weights;

    /* What it adds to score_loss(), to first order, and that by source. The rest is the operator's
     * own arithmetic, which is mostly its weights. */
    double effect, clipping_effect, rounding_effect, operator_effect;
    double share;       /* of all layers' effects */
    double mended_sqnr; /* of the model, were this layer exact */

    float data_low, data_high;
    float live_low, live_high; /* of the values that the output depends on, and 0 */
    double typical_span;       /* of those in one sample: the mean, without the widest */
    size_t widest_sample;

    size_t channels;
    float *channel_lows, *channel_highs;
    double *channel_noises; /* each one's part in rounding_effect, up to a factor */

    float histogram_low, histogram_high; /* values beyond count in the end bins */
    uint64_t histogram[HISTOGRAM_BINS];  /* of a selection of the float values */
} LayerError;

typedef enum {
    CAUSE_CLIPPING,
    CAUSE_UNUSED_RANGE,
    CAUSE_OUTLIER,
    CAUSE_UNEVEN_CHANNELS,
    CAUSE_SHARED_SCALE,
    CAUSE_WEIGHT_ROUNDING,
    CAUSE_ROUNDING,
} Cause;

/* A finding needs a layer that would alone hold the output under one of these SQNRs. Eight bits
 * must round somewhere, so that has to cost more than a flaw does. */
enum { FLAW_SQNR = 30, ROUNDING_SQNR = 18 };

typedef struct {
    const LayerError *layer;
    Cause cause;
    double factor; /* how much finer the steps could be, for a cause in the range */
    const LayerError *uneven_input; /* for uneven channels that coarsen this layer's weights */
    bool joins_output;              /* for a shared scale */
    bool faults_samples;            /* the range was probably found on samples unlike these */
    bool keeps_scale;               /* its operator must have the same range as its input */
    bool has_fixed_range;           /* by the runtimes' rules */
    const char *sample;             /* for an outlier: the widest one's name */
} LayerFinding;

typedef struct {
    size_t samples;        /* that were judged */
    size_t skipped;        /* for NaN */
    size_t traced;         /* also followed through the layers */
    double sqnr;           /* score_loss() in dB */
    double predicted_sqnr; /* the same from the layers' effects */
    OutputError *outputs;
    size_t output_count, worst_output; /* the latter as score_worst() gives it */
    Accuracy accuracy;
    LayerError *layers;  /* in the order of execution */
    LayerError **ranked; /* the same by falling share */
    size_t layer_count;
    size_t unmatched; /* float activations without a twin; their error counts in the next layer */
    Provenance provenance;
    TareType activation_type;         /* that most layers have */
    TareType input_type, output_type; /* of the quantized model's first real ones */
    LayerFinding *findings;           /* worst first */
    size_t finding_count;
} Comparison;

const char *cause_name(Cause cause);

#endif

/* What the user asked for. */
#ifndef QUANTIZE_RECIPE_H
#define QUANTIZE_RECIPE_H

#include "base/arena.h"
#include "check/target.h"
#include "quantize/range.h"
#include "tare/quantize.h"

typedef enum { SCHEME_INT8, SCHEME_16X8, SCHEME_DYNAMIC, SCHEME_FLOAT16 } Scheme;

typedef enum {
    CALIBRATION_AUTO,
    CALIBRATION_MINMAX,
    CALIBRATION_EMA,
    CALIBRATION_PERCENTILE,
    CALIBRATION_MSE,
    CALIBRATION_ENTROPY,
} Calibration;

/* The steps of default effort that lower the error; `--without` switches each off. */
typedef enum {
    PASS_REWRITE,
    PASS_TRIM,
    PASS_RANGES,
    PASS_SATURATE,
    PASS_EQUALIZE,
    PASS_CENTRE,
    PASS_SPLIT_GATES,
    PASS_REFIT,
    PASS_FEEDBACK,
    PASS_BIAS,
    PASS_COUNT,
} Pass;

#define UNSTATED_TYPE TARE_TYPE_COUNT

typedef struct {
    const char *pattern;
    TareType type; /* int16, float16 or float32 */
} Keep;

typedef struct {
    const char *name;
    Range range;
} PinnedRange;

typedef struct {
    const char *input, *output;
} StatePair;

struct TareRecipe {
    Arena arena;
    Scheme scheme;
    const Target *target;
    TareType io, input_type, output_type; /* or UNSTATED_TYPE */
    bool is_fast;
    Calibration calibration;
    double percentile;
    bool symmetric_activations, per_tensor_weights;
    double min_sqnr; /* -INFINITY turns the gate off */
    bool splits_outputs, augments, keeps_outliers;
    unsigned dropped_passes; /* a bit for each Pass */
    int threads;
    Keep *keeps;
    PinnedRange *ranges;
    StatePair *states;
    size_t keep_count, range_count, state_count;
};

TareRecipe recipe_defaults(void);

bool recipe_set(TareRecipe *recipe, const char *name, const char *value) MUST_CHECK;

bool target_takes_16x8(const Target *target);

/* Fills in the types that were left unstated, and fails where options contradict each other. */
bool recipe_resolve(TareRecipe *recipe) MUST_CHECK;

/* The rest take a resolved recipe. */
bool recipe_runs(const TareRecipe *recipe, Pass pass);
bool recipe_quantizes_activations(const TareRecipe *recipe);
bool recipe_allows_float(const TareRecipe *recipe);
bool recipe_is_gated(const TareRecipe *recipe);
TareType recipe_activation_type(const TareRecipe *recipe);
const char *scheme_name(Scheme scheme);

#endif

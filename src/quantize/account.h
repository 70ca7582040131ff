/* What a quantization did, and what it cost. It points into nothing but its own arena. */
#ifndef QUANTIZE_ACCOUNT_H
#define QUANTIZE_ACCOUNT_H

#include "quantize/attempt.h"

typedef struct {
    const char *name;
    bool is_part;
    Score score;
} OutputAccount;

typedef struct {
    size_t number;
    const char *name;
    bool is_outlier; /* or else not finite */
} SkippedSample;

typedef struct {
    const char *name, *kind;
    double share; /* of the rounding error at the outputs; NaN at fast effort */
    double sqnr;  /* of its own rounding alone; NaN but at fast effort */
} LayerAccount;

/* An operator that does not run in the scheme's type. */
typedef struct {
    const char *name, *kind;
    TareType precision;
    const char *reason;
} Departure;

/* Samples that the ranges do not cover. */
typedef struct {
    size_t count;
    double sqnr; /* of the worst output */
} GroupAccount;

/* Of one signature. */
typedef struct {
    const char *signature; /* NULL if the model has none */
    size_t sample_count, proof_count;
    bool proof_is_held_out;
    SkippedSample *skipped;
    OutputAccount *outputs;
    LayerAccount *worst_layers;
    Departure *departures;
    size_t skipped_count, output_count, worst_layer_count, departure_count;
    GroupAccount outliers, loud; /* those that were skipped, and those that may saturate */
} GraphAccount;

typedef struct {
    const char *scheme, *target;
    TareType input_type, output_type;
    bool is_fast;
    size_t source_size, size;
    const char *path; /* or NULL */
    GraphAccount *graphs;
    size_t graph_count;
} Account;

/* Records the samples and the proof. */
bool account_for_proof(Arena *arena, const Subject *subject, const Baseline *baseline,
                       const Score *scores, GraphAccount *account) MUST_CHECK;

/* Records the rest. `asked` is the draft before any promotion. */
bool account_for_attempt(Arena *arena, const Subject *subject, const Study *study,
                         const Draft *asked, const Attempt *attempt,
                         GraphAccount *account) MUST_CHECK;

#endif

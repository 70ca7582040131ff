/* The report of a comparison. */
#ifndef REPORT_COMPARE_H
#define REPORT_COMPARE_H

#include "analysis/comparison.h"
#include "report/report.h"

/* A finding in words. */
typedef struct {
    const LayerFinding *finding;
    const char *explanation, *remedy, *command;
} Advice;

typedef struct {
    const char *path; /* a stand-in, for a model from memory */
    size_t size;
} ComparedFile;

typedef struct {
    Comparison comparison;
    ComparedFile original, quantized;
    Advice *advice; /* by finding */
    bool has_min_sqnr, passed;
    double min_sqnr;
} CompareReport;

extern const Renderers compare_renderers;

/* Sets the advice. The words name the samples on a command line. */
bool advise(Arena *arena, const char *const *data_words, size_t data_word_count,
            CompareReport *report) MUST_CHECK;

/* What the formats share. Each text lasts until the statement ends. */
Quantity decibel_text(double sqnr); /* "21.4", or "exact" */
Quantity percent_text(double share);
const char *decisions_name(OutputKind kind);
void add_verdict(Text *out, const CompareReport *report); /* on --min-sqnr; holds no name */

/* A layer's name in at most `width` columns, with a * for each part left out: first the later parts
 * of a fused "a;b;c", then the scopes that most layers share, then the end. */
void add_layer_name(Text *out, const Comparison *comparison, const LayerError *layer, size_t width);

/* "CONV_2D 2, before RELU", or "an input". */
void add_layer_place(Text *out, const LayerError *layer);

/* The part of a joined output with the lowest SQNR; NULL if it has none to judge. */
const OutputError *worst_part(const OutputError *whole);

void write_compare_text(Text *out, const void *result);
void write_compare_csv(Text *out, const void *result);
void write_compare_html(Text *out, const void *result);
json_t *build_compare_json(const void *result);

#endif

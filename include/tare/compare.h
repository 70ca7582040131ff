/* Compares a quantized model, from any quantizer, with its float original: how much accuracy went,
 * in which layers, why, and what to do. docs/compare.md describes the report. */
#ifndef TARE_COMPARE_H
#define TARE_COMPARE_H

#include "tare/model.h"
#include "tare/report.h"
#include "tare/samples.h"

/* All zeros is the default. Nothing that it points to is kept. */
typedef struct {
    const char *signature; /* NULL for the main graph */
    int threads;           /* 0 for one on each CPU that the process may use */
    bool single_rounding;  /* as in runtimes built with TFLITE_SINGLE_ROUNDING */

    /* If set, the report has not passed when an output, or a part of one, is under this many dB. */
    bool has_min_sqnr;
    double min_sqnr;

    /* The most samples to follow through the layers; 0 means 1000. Outputs are judged on all. */
    size_t layer_samples;

    /* Files to write the report to, or NULL. Each appears whole or not at all, and may not be one
     * of the inputs. */
    const char *html_path, *csv_path;

    /* How a command line names the samples, for the commands in the findings: {"--data", "x.npz"}.
     */
    const char *const *data_words;
    size_t data_word_count;

    TareMonitor monitor;
} TareCompareOptions;

/* The samples are those of the float model. `options` may be NULL. The report has all four formats,
 * and the same bytes on any number of threads. */
TARE_API TareStatus tare_compare(const TareModel *float_model, const TareModel *quantized,
                                 const TareSamples *samples, const TareCompareOptions *options,
                                 TareReport **report);

#endif

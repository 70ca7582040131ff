/* A report is a plain result struct, the arena that holds it, and the functions that render it.
 *
 *     TareReport *report = report_new(&params_renderers);
 *     return report_finish(report, report && calculate(options, report), out);
 */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "report/json.h"
#include "report/text.h"
#include "tare/report.h"

typedef struct {
    void (*text)(Text *out, const void *result);
    json_t *(*json)(const void *result);
    void (*csv)(Text *out, const void *result); /* these two may be NULL */
    void (*html)(Text *out, const void *result);
} Renderers;

struct TareReport {
    Arena arena;
    const void *result; /* must point into nothing that the caller may free first */
    bool passed;        /* starts true */
    const Renderers *renderers;
    json_t *tree; /* these two are made when first asked for */
    Text rendered[TARE_FORMAT_HTML + 1];
};

TareReport *report_new(const Renderers *renderers) MUST_CHECK;

/* Hands the report over, or frees it and stores NULL. */
TareStatus report_finish(TareReport *report, bool succeeded, TareReport **out);

#endif

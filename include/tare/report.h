/* The account that inspect, check, compare, quantize, bench and params give of their work.
 *
 * A report owns everything that it returns, and keeps it until it is freed. One thread uses a
 * report at a time. */
#ifndef TARE_REPORT_H
#define TARE_REPORT_H

#include "tare/base.h"

typedef struct TareReport TareReport;

/* Every report has text and JSON; a format that it lacks is TARE_UNSUPPORTED. All are UTF-8. JSON
 * has no number that is not finite, so NaN is written as null and an infinity as 1e308 or -1e308.
 */
typedef enum { TARE_FORMAT_TEXT, TARE_FORMAT_JSON, TARE_FORMAT_CSV, TARE_FORMAT_HTML } TareFormat;

TARE_API TareStatus tare_report_render(TareReport *report, TareFormat format, const char **text);

/* The file appears whole or not at all. */
TARE_API TareStatus tare_report_save(TareReport *report, TareFormat format, const char *path);

/* False when the model fails what was asked of it, as when a check finds an error. */
TARE_API bool tare_report_passed(const TareReport *report);

/* Reads one value of the JSON form by its path, such as "outputs/0/sqnr_db". As a number, a boolean
 * is 0 or 1, null is NaN, an infinity is itself, and a list is its length. */
TARE_API TareStatus tare_report_number(TareReport *report, const char *path, double *number);
TARE_API TareStatus tare_report_string(TareReport *report, const char *path, const char **string);

TARE_API void tare_report_free(TareReport *report);

/* Messages quote names from models and files, which may hold anything. This copies as much of one
 * as fits, with invalid UTF-8 and control characters other than newlines written as \xNN. Four
 * bytes for each of the message's, and one more, are always enough. Returns `buffer`. */
TARE_API const char *tare_printable(const char *message, char *buffer, size_t size);

#endif

#include "report/report.h"

#include "base/file.h"
#include "base/numbers.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Enough for every float32 to read back as itself. */
enum { JSON_DIGITS = 9 };

static bool out_of_memory(void) {
    return FAIL(TARE_NO_MEMORY, "out of memory for the report");
}

TareReport *report_new(const Renderers *renderers) {
    TareReport *report = malloc(sizeof *report);
    if (report)
        *report = (TareReport){.passed = true, .renderers = renderers};
    else
        out_of_memory();
    return report;
}

TareStatus report_finish(TareReport *report, bool succeeded, TareReport **out) {
    *out = succeeded ? report : NULL;
    if (!succeeded) tare_report_free(report);
    return status_of(succeeded);
}

void tare_report_free(TareReport *report) {
    if (!report) return;
    for (size_t i = 0; i < COUNT_OF(report->rendered); i++)
        text_free(&report->rendered[i]);
    json_decref(report->tree);
    arena_free(&report->arena);
    free(report);
}

bool tare_report_passed(const TareReport *report) {
    return report->passed;
}

static bool build_tree(TareReport *report) {
    if (!report->tree) report->tree = report->renderers->json(report->result);
    return report->tree || out_of_memory();
}

static int add_json(const char *bytes, size_t size, void *out) {
    text_add_clean(out, bytes, size);
    return 0;
}

/* Not json_dumps, which leaves out part of a key if its buffer cannot grow just then. */
static void write_json(Text *out, const void *tree) {
    size_t style = JSON_INDENT(2) | JSON_REAL_PRECISION(JSON_DIGITS);
    if (json_dump_callback(tree, add_json, out, style) != 0) out->failed = true;
    text_add(out, "\n");
}

static bool render(TareReport *report, TareFormat format, const char **text) {
    const Renderers *renderers = report->renderers;
    void (*const writers[])(Text *, const void *) = {renderers->text, write_json, renderers->csv,
                                                     renderers->html};
    REQUIRE_SUPPORT((size_t)format < COUNT_OF(writers) && writers[format],
                    "this report has no such format; every report has text and JSON");
    Text *out = &report->rendered[format];
    if (!out->data) {
        if (format == TARE_FORMAT_JSON) TRY(build_tree(report));
        /* The application's locale might write decimal commas. */
        locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
        TRY(plain || out_of_memory());
        locale_t previous = uselocale(plain);
        writers[format](out, format == TARE_FORMAT_JSON ? report->tree : report->result);
        uselocale(previous);
        freelocale(plain);
    }
    if (out->failed) {
        text_free(out);
        return out_of_memory();
    }
    *text = text_string(out);
    return true;
}

TareStatus tare_report_render(TareReport *report, TareFormat format, const char **text) {
    return status_of(render(report, format, text));
}

TareStatus tare_report_save(TareReport *report, TareFormat format, const char *path) {
    const char *text = NULL;
    return status_of(render(report, format, &text) &&
                     file_write(path, (Bytes){(const uint8_t *)text, strlen(text)}));
}

static json_t *child(const json_t *parent, const char *key, size_t size) {
    if (!json_is_array(parent)) return json_object_getn(parent, key, size);
    bool is_index = size > 0 && strspn(key, "0123456789") == size;
    return is_index ? json_array_get(parent, strtoul(key, NULL, 10)) : NULL;
}

static bool find(TareReport *report, const char *path, const json_t **value) {
    TRY(build_tree(report));
    *value = report->tree;
    for (const char *key = path;; key++) {
        size_t size = strcspn(key, "/");
        *value = child(*value, key, size);
        key += size;
        REQUIRE(*value, "the report has no '%.*s'", (int)(key - path), path);
        if (!*key) return true;
    }
}

static bool read_number(TareReport *report, const char *path, double *number) {
    const json_t *value = NULL;
    TRY(find(report, path, &value));
    switch (json_typeof(value)) {
    case JSON_OBJECT:
    case JSON_STRING: return FAIL(TARE_INVALID, "the report's '%s' is not a number", path);
    case JSON_ARRAY: *number = (double)json_array_size(value); break;
    case JSON_NULL: *number = NAN; break;
    case JSON_TRUE: *number = 1; break;
    default: *number = json_number_value(value);
    }
    if (fabs(*number) >= JSON_INFINITY) *number *= INFINITY;
    return true;
}

TareStatus tare_report_number(TareReport *report, const char *path, double *number) {
    return status_of(read_number(report, path, number));
}

static bool read_string(TareReport *report, const char *path, const char **string) {
    const json_t *value = NULL;
    TRY(find(report, path, &value));
    REQUIRE(json_is_string(value), "the report's '%s' is not a string", path);
    *string = json_string_value(value);
    return true;
}

TareStatus tare_report_string(TareReport *report, const char *path, const char **string) {
    return status_of(read_string(report, path, string));
}

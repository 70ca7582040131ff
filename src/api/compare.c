#include "tare/compare.h"

#include <math.h>
#include <string.h>

#include "analysis/compare.h"
#include "api/model.h"
#include "api/program.h"
#include "base/file.h"
#include "base/numbers.h"
#include "engine/settle.h"
#include "ops/descriptor.h"
#include "report/compare.h"

enum { DEFAULT_LAYER_SAMPLES = 1000 };

/* About what a thread holds: both models' activations, gradients, and a run with imposed errors. */
enum { ACTIVATION_COPIES = 4 };

typedef struct {
    const TareModel *original, *quantized;
    const TareSamples *samples;
    TareCompareOptions options;
} Request;

static bool require_float(const Graph *graph) {
    for (size_t i = 0; i < graph->operator_count; i++) {
        const OpDescriptor *descriptor = op_descriptor(graph->operators[i]);
        const FilterRule *filter = descriptor ? descriptor->quantization.filter : NULL;
        const Tensor *data = filter ? operator_input(graph->operators[i], filter->data_slot) : NULL;
        REQUIRE(!data || !type_is_code(data->type),
                "the first model is quantized (its %s takes %s); give the float model first",
                operator_name(graph->operators[i]), tare_type_name(data->type));
    }
    return true;
}

static bool run_comparison(Arena *result, const Request *request, Comparison *comparison) {
    SCOPED_ARENA(arena);
    const TareCompareOptions *options = &request->options;
    TareEngineOptions choice = {.signature = options->signature};
    Job job = {.monitor = options->monitor};
    Program original, quantized;
    Feed *feed;
    TRY(pool_create(&arena, options->threads, &job.pool));
    TRY(program_open(&arena, request->original, &choice, &original) || FAIL_IN("the float model"));
    TRY(program_open(&arena, request->quantized, &choice, &quantized) ||
        FAIL_IN("the quantized model"));
    Graph *graph = original.graph;
    TRY(require_float(graph) && feed_open(&arena, request->samples, graph, &job, &feed));
    for (size_t i = 0; i < graph->inputs.count; i++)
        graph->inputs.items[i]->shape = *feed_shape(feed, i);
    TRY(graph_settle(graph) || FAIL_IN("the float model"));
    TRY(job_fit_memory(&arena, &job, ACTIVATION_COPIES * graph_activation_bytes(graph)));
    CompareSetup setup = {
        .reference = graph,
        .quantized = quantized.graph,
        .feed = feed,

        .most_traced = options->layer_samples ? options->layer_samples : DEFAULT_LAYER_SAMPLES,
        .single_rounding = options->single_rounding,
    };
    return compare_models(result, &setup, &job, comparison);
}

static bool describe_file(Arena *arena, const TareModel *model, const char *stand_in,
                          ComparedFile *file) {
    *file = (ComparedFile){arena_format(arena, "%s", model->path ? model->path : stand_in),
                           model->file.size};
    return file->path;
}

static bool make_report(const Request *request, TareReport *made) {
    const TareCompareOptions *options = &request->options;
    Arena *arena = &made->arena;
    CompareReport *report;
    TRY(ALLOCATE(arena, report, 1));
    made->result = report;
    const Comparison *comparison = &report->comparison;
    TRY(run_comparison(arena, request, &report->comparison));
    TRY(describe_file(arena, request->original, "float.tflite", &report->original));
    TRY(describe_file(arena, request->quantized, "quantized.tflite", &report->quantized));
    report->has_min_sqnr = options->has_min_sqnr;
    report->min_sqnr = options->min_sqnr;
    made->passed = report->passed =
        !options->has_min_sqnr ||
        (comparison->worst_output < comparison->output_count &&
         comparison->outputs[comparison->worst_output].score.sqnr >= options->min_sqnr);

    return advise(arena, options->data_words, options->data_word_count, report);
}

static bool open_copy(Arena *arena, const Request *request, const char *path, OutputFile **file) {
    *file = NULL;
    if (!path) return true;
    return model_guard_source(request->original, path) &&
           model_guard_source(request->quantized, path) &&
           samples_guard_source(request->samples, path) && output_open(arena, path, file);
}

static bool write_copy(TareReport *report, TareFormat format, OutputFile *file) {
    const char *text;
    return !file || (tare_report_render(report, format, &text) == TARE_OK &&
                     output_append(file, text, strlen(text)));
}

static bool compare(const Request *request, TareReport *report) {
    SCOPED_ARENA(arena);
    const char *html_path = request->options.html_path, *csv_path = request->options.csv_path;
    OutputFile *html, *csv;
    REQUIRE(request->original && request->quantized && request->samples,
            "a comparison needs both models and samples");
    REQUIRE(!isnan(request->options.min_sqnr), "the least SQNR is not a number");
    REQUIRE(!html_path || !csv_path ||
                (strcmp(html_path, csv_path) != 0 && !file_is_same(html_path, csv_path)),
            "the HTML and the CSV would both go to %s; give each its own file", csv_path);
    TRY(open_copy(&arena, request, html_path, &html) && open_copy(&arena, request, csv_path, &csv));
    TRY(make_report(request, report));
    TRY(write_copy(report, TARE_FORMAT_HTML, html) && write_copy(report, TARE_FORMAT_CSV, csv));
    if (html || csv) TRY(job_confirm(request->options.monitor));
    return (!html || output_commit(html)) && (!csv || output_commit(csv));
}

TareStatus tare_compare(const TareModel *float_model, const TareModel *quantized,
                        const TareSamples *samples, const TareCompareOptions *options,
                        TareReport **report) {
    Request request = {float_model, quantized, samples,
                       options ? *options : (TareCompareOptions){0}};
    TareReport *made = report_new(&compare_renderers);
    return report_finish(made, made && compare(&request, made), report);
}

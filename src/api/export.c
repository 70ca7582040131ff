#include "tare/export.h"

#include <stdlib.h>
#include <string.h>

#include "api/model.h"
#include "api/program.h"
#include "base/numbers.h"
#include "check/check.h"
#include "data/feed.h"
#include "report/firmware.h"
#include "tflite/tflite.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define IDENTIFIER LETTERS "0123456789_"

enum { DEFAULT_TEST_COUNT = 3 };

static bool choose_name(Arena *arena, const char *asked, Firmware *firmware) {
    const char *slash = strrchr(firmware->path, '/'), *base = slash ? slash + 1 : firmware->path;
    REQUIRE(!asked || (strspn(asked, LETTERS) && !asked[strspn(asked, IDENTIFIER)]),
            "the name \"%s\" must be a letter, then letters, digits and underscores", asked);
    char *name = asked ? arena_format(arena, "%s", asked)
                       : arena_format(arena, "%s%.*s", strspn(base, LETTERS) ? "" : "model_",
                                      (int)strcspn(base, "."), base);
    char *macro;
    TRY(name && ALLOCATE(arena, macro, strlen(name) + 1));
    for (size_t i = 0; name[i]; i++) {
        if (!strchr(IDENTIFIER, name[i])) name[i] = '_';
        macro[i] = (char)(name[i] >= 'a' ? name[i] - 'a' + 'A' : name[i]);
    }
    firmware->name = name;
    firmware->macro = macro;
    return true;
}

/* Some quantizers put constants after the flatbuffer, where TFLite Micro cannot find them. */
static bool bring_constants_inside(Arena *arena, const Job *job, const TareModel **model) {
    bool outside = false;
    for (size_t g = 0; g < (*model)->model->graph_count; g++) {
        const Graph *graph = (*model)->model->graphs[g];
        for (size_t i = 0; i < graph->tensor_count; i++)
            outside |= tflite_quirks(graph->tensors[i]).data_follows_flatbuffer;
    }
    if (!outside) return model_retain(arena, *model);
    SCOPED_ARENA(storage);
    Bytes file;
    TareModel *inside;
    TRY(tflite_write(&storage, (*model)->model, &file) && model_adopt(&storage, file, &inside));
    bool retained = model_retain(arena, inside);
    tare_model_free(inside);
    *model = inside;
    job_warn(job, "the model's constants were moved inside its flatbuffer, as TFLite Micro needs");
    return retained;
}

/* A custom operator is the firmware's to supply. */
static bool require_micro(const Model *model) {
    SCOPED_ARENA(scratch);
    Findings findings;
    TRY(check_model(&scratch, model, &micro_target, &findings));
    for (size_t i = 0; i < findings.error_count; i++) {
        const Finding *finding = &findings.items[i];
        const Operator *op = finding->op;
        if (op && op->code == OP_CUSTOM && compiled_for(op) != &edgetpu_target) continue;
        set_error(TARE_REFUSED, "%s; 'tare check --target micro' lists every fault and its remedy",
                  finding->message);
        if (finding->tensor) prefix_error("tensor \"%.120s\"", finding->tensor->name);
        return op ? fail_in_operator(op) : false;
    }
    return true;
}

static int by_kind(const void *left, const void *right) {
    return strcmp(operator_name(*(const Operator *const *)left),
                  operator_name(*(const Operator *const *)right));
}

static bool list_kinds(Arena *arena, const Job *job, const Model *model, Firmware *firmware) {
    size_t count = 0;
    for (size_t g = 0; g < model->graph_count; g++)
        for (size_t i = 0; i < model->graphs[g]->operator_count; i++)
            TRY(APPEND(arena, firmware->kinds, count, model->graphs[g]->operators[i]));
    if (count) qsort((void *)firmware->kinds, count, sizeof *firmware->kinds, by_kind);
    for (size_t i = 0; i < count; i++) {
        const Operator *op = firmware->kinds[i];
        firmware->resource_count += op->code == OP_VAR_HANDLE;
        if (i && !by_kind(&op, &firmware->kinds[firmware->kind_count - 1])) continue;
        firmware->kinds[firmware->kind_count++] = op;
        if (!*registration_method(op).text)
            job_warn(job,
                     "the firmware must register its own kernel for \"%.120s\", and add its memory "
                     "to the arena",
                     operator_name(op));
    }
    return true;
}

static size_t total_bytes(TensorList list) {
    size_t total = 0;
    for (size_t i = 0; i < list.count; i++)
        total += tensor_bytes(list.items[i]);
    return total;
}

static uint8_t *copy_tensors(uint8_t *to, const Runner *runner, TensorList list) {
    for (size_t i = 0; i < list.count; to += tensor_bytes(list.items[i++]))
        memcpy(to, runner_tensor(runner, list.items[i]), tensor_bytes(list.items[i]));
    return to;
}

/* The firmware runs the model at the shapes that its file states. */
static bool require_stated_shapes(const Graph *stated, const Graph *settled, const Feed *feed) {
    for (size_t i = 0; i < stated->inputs.count; i++) {
        const Shape *shape = &stated->inputs.items[i]->shape;
        REQUIRE(shape_equal(feed_shape(feed, i), shape),
                "the samples make \"%s\" %s, but TFLite Micro runs it at %s",
                graph_input_name(stated, i), shape_text(feed_shape(feed, i)).text,
                shape_text(shape).text);
    }
    for (size_t i = 0; i < stated->outputs.count; i++)
        REQUIRE(tensor_bytes(stated->outputs.items[i]) == tensor_bytes(settled->outputs.items[i]),
                "the file misstates the shape of \"%s\", which is %s", graph_output_name(stated, i),
                shape_text(&settled->outputs.items[i]->shape).text);
    return true;
}

static bool make_tests(Arena *arena, const Job *job, const TareModel *model,
                       const TareExportOptions *options, Firmware *firmware) {
    SCOPED_ARENA(scratch);
    const TareEngineOptions defaults = {0};
    Program program;
    Feed *feed;
    Runner *runner;
    TRY(program_open(&scratch, model, &defaults, &program) &&
        program_plan(&program, &defaults, job->pool));
    const Graph *graph = program.graph;
    TRY(feed_open(&scratch, options->samples, graph, job, &feed) &&
        require_stated_shapes(firmware->graph, graph, feed));
    TRY(runner_create(&scratch, program.plan, job->pool, &runner));
    size_t wanted = options->test_count ? options->test_count : DEFAULT_TEST_COUNT;
    size_t count = MIN(wanted, feed_count(feed)),
           size = total_bytes(graph->inputs) + total_bytes(graph->outputs);
    uint8_t *next = arena_allocate(arena, count, size);
    TRY(next);
    firmware->test_count = count;
    firmware->tests = (Bytes){next, count * size};
    for (size_t i = 0; i < count; i++) {
        runner_reset(runner);
        /* Spread out, because sets are often sorted by class. */
        TRY(feed_read(feed, i * feed_count(feed) / count, runner_inputs(runner)) &&
            runner_run(runner));
        next = copy_tensors(copy_tensors(next, runner, graph->inputs), runner, graph->outputs);
        TRY(job_progress(job, "testing", i + 1, count));
    }
    char notice[MESSAGE_SIZE];
    return !describe_notice(runner, notice) || FAIL(TARE_REFUSED, "%s", notice);
}

static bool export(const TareModel *model, const char *path, const TareExportOptions *options,
                   TareReport *report) {
    SCOPED_ARENA(scratch);
    Arena *arena = &report->arena;
    Job job = {.monitor = options->monitor};
    Firmware *firmware;
    OutputFile *output;
    TRY(ALLOCATE(arena, firmware, 1) && (firmware->path = arena_format(arena, "%s", path)));
    report->result = firmware;
    TRY(choose_name(arena, options->name, firmware) && model_guard_source(model, path));
    TRY(samples_guard_source(options->samples, path));
    TRY(output_open(&scratch, path, &output) && bring_constants_inside(arena, &job, &model));
    firmware->graph = model->model->graphs[0];
    firmware->model = model->file;
    TRY(require_micro(model->model) && list_kinds(arena, &job, model->model, firmware));
    TRY(estimate_micro_arena(model->model, &firmware->arena));
    if (options->samples)
        TRY(pool_create(&scratch, 1, &job.pool) &&
            make_tests(arena, &job, model, options, firmware));
    return write_firmware(firmware, output) && job_confirm(job.monitor) && output_commit(output);
}

TareStatus tare_export(const TareModel *model, const char *path, const TareExportOptions *options,
                       TareReport **report) {
    static const TareExportOptions defaults;
    TareReport *made = report_new(&firmware_renderers);
    return report_finish(made, made && export(model, path, options ? options : &defaults, made),
                         report);
}

#include "quantize/quantize.h"

#include "api/model.h"
#include "base/file.h"
#include "report/quantize.h"

static bool create_recipe(TareRecipe **recipe) {
    Arena arena = {0};
    TRY(ALLOCATE(&arena, *recipe, 1));
    **recipe = recipe_defaults();
    (*recipe)->arena = arena;
    return true;
}

TareStatus tare_recipe_create(TareRecipe **recipe) {
    return status_of(create_recipe(recipe));
}

TareStatus tare_recipe_set(TareRecipe *recipe, const char *name, const char *value) {
    return status_of(recipe_set(recipe, name, value));
}

void tare_recipe_free(TareRecipe *recipe) {
    if (recipe) arena_free(&recipe->arena);
}

/* The result goes to `quantized` or to `path`. */
typedef struct {
    const TareModel *model;
    Request request;
    TareModel **quantized;
    const char *path;
} Order;

static bool fill_order(const Order *order, TareReport *report) {
    SCOPED_ARENA(arena);
    OutputFile *output = NULL;
    Account *account;
    Bytes file;
    const TareSamples *samples = order->request.samples;
    if (order->path && samples) TRY(samples_guard_source(samples, order->path));
    if (order->path)
        TRY(model_guard_source(order->model, order->path) &&
            output_open(&arena, order->path, &output));
    TRY(ALLOCATE(&report->arena, account, 1));
    TRY(quantize_model(&order->request, &arena, &file, &report->arena, account));
    account->source_size = order->model->file.size;
    account->size = file.size;
    report->result = account;
    if (!output) return model_adopt(&arena, file, order->quantized);
    TRY(account->path = arena_format(&report->arena, "%s", order->path));
    return output_append(output, file.data, file.size) && job_confirm(order->request.monitor) &&
           output_commit(output);
}

static TareStatus place_order(Order order, const TareSamples *samples, const TareRecipe *recipe,
                              const TareMonitor *monitor, TareReport **report) {
    TareRecipe defaults = recipe_defaults();
    order.request = (Request){order.model->model, samples, recipe ? recipe : &defaults};
    if (monitor) order.request.monitor = *monitor;
    TareReport *made = report_new(&quantize_renderers);
    TareStatus status = report_finish(made, made && fill_order(&order, made), &made);
    if (report)
        *report = made;
    else
        tare_report_free(made);
    return status;
}

TareStatus tare_quantize(const TareModel *model, const TareSamples *samples,
                         const TareRecipe *recipe, const TareMonitor *monitor,
                         TareModel **quantized, TareReport **report) {
    *quantized = NULL;
    return place_order((Order){model, .quantized = quantized}, samples, recipe, monitor, report);
}

TareStatus tare_quantize_to_file(const TareModel *model, const TareSamples *samples,
                                 const TareRecipe *recipe, const TareMonitor *monitor,
                                 const char *path, TareReport **report) {
    return place_order((Order){model, .path = path}, samples, recipe, monitor, report);
}

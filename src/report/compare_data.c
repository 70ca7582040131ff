/* A comparison for programs: JSON, and a CSV of the layers. */
#include "report/compare.h"

#include <math.h>

// clang-format off
static json_t *decisions_json(const Decisions *decisions) {
    if (!decisions->count) return json_null();
    return json_pack("{so so so}",
        "count", json_of_count(decisions->count),
        "changed", json_of_count(decisions->changed),
        "changed_share", json_of_real((double)decisions->changed / (double)decisions->count));
}

static json_t *output_json(const void *item) {
    const OutputError *output = item, *worst = worst_part(output);
    const Score *score = &output->score;
    return json_pack("{so ss sb so so so so so so so}",
        "name", json_of_name(output->name),
        "kind", kind_name(score->kind),
        "constant", score->is_constant,
        "sqnr_db", json_of_real(score->sqnr),
        "cosine", json_of_real(score->cosine),
        "max_error", json_of_real(score->max_error),
        "raw_sqnr_db", json_of_real(score->plain_sqnr),
        "decisions", decisions_json(&score->decisions),
        "worst_part", json_of_name(worst ? worst->name : NULL),
        "parts", JSON_OF_LIST(output + 1, output->part_count, output_json));
}

static json_t *outputs_json(const Comparison *comparison) {
    json_t *list = json_array();
    for (size_t i = 0; i < comparison->output_count; i += 1 + comparison->outputs[i].part_count) {
        if (json_array_append_new(list, output_json(&comparison->outputs[i])) == 0) continue;
        json_decref(list);
        return NULL;
    }
    return list;
}

static json_t *estimate_json(const Estimate *estimate) {
    return json_pack("{so so so}",
        "value", json_of_real(estimate->value),
        "low", json_of_real(estimate->low),
        "high", json_of_real(estimate->high));
}

static json_t *hits_json(const Hits *hits) {
    return json_pack("{so so so}",
        "float", estimate_json(&hits->before),
        "quantized", estimate_json(&hits->after),
        "change", estimate_json(&hits->change));
}

static json_t *accuracy_json(const Accuracy *accuracy) {
    if (!accuracy->output) return json_null();
    return json_pack("{so so so so}",
        "output", json_of_name(accuracy->output),
        "samples", json_of_count(accuracy->samples),
        "top1", hits_json(&accuracy->top1),
        "top5", accuracy->has_top5 ? hits_json(&accuracy->top5) : json_null());
}
// clang-format on

static double share_of(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

typedef struct {
    const char *name;
    double value; /* NaN where it does not apply */
    bool is_count;
} Figure;

typedef struct {
    Figure items[32]; /* up to the first without a name */
} Figures;

/* The numbers of a layer, under the same names in both formats. */
static Figures figures_of(const LayerError *layer) {
    double if_codes = layer->levels ? 0 : NAN, if_weights = layer->weights.are_known ? 0 : NAN;
    double per_effect = share_of(layer->share, layer->effect);
    return (Figures){{
        {"position", (double)layer->position, true},
        {"share", layer->share},
        {"clipping_share", layer->clipping_effect * per_effect},
        {"rounding_share", layer->rounding_effect * per_effect},
        {"operator_share", layer->operator_effect * per_effect},
        {"mended_sqnr_db", layer->mended_sqnr},
        {"sqnr_db", difference_sqnr(&layer->accumulated)},
        {"cosine", difference_cosine(&layer->accumulated)},
        {"max_error", layer->accumulated.max_error},
        {"alone_sqnr_db", difference_sqnr(&layer->alone)},
        {"alone_cosine", difference_cosine(&layer->alone)},
        {"alone_max_error", layer->alone.max_error},
        {"clipping_sqnr_db", if_codes + decibels(layer->alone.signal, layer->clipping_noise)},
        {"rounding_sqnr_db", if_codes + decibels(layer->alone.signal, layer->rounding_noise)},
        {"saturated", if_codes + layer->saturated},
        {"levels_used", if_codes + (double)layer->levels_used, true},
        {"scale", if_codes + layer->step},
        {"zero_point", if_codes + layer->zero_point, true},
        {"range_low", if_codes + layer->low},
        {"range_high", if_codes + layer->high},
        {"data_low", layer->data_low},
        {"data_high", layer->data_high},
        {"weight_sqnr_db", if_weights + layer->weights.sqnr},
        {"worst_channel_weight_sqnr_db", if_weights + layer->weights.worst_channel_sqnr},
    }};
}

// clang-format off
static json_t *layer_json(const void *item) {
    const LayerError *layer = *(LayerError *const *)item;
    json_t *object = json_pack("{so so so so ss sb}",
        "tensor", json_of_name(layer->name),
        "quantized_tensor", json_of_name(layer->twin_name),
        "operator", json_of_name(layer->operator_name),
        "shape", json_of_shape(&layer->shape),
        "type", tare_type_name(layer->type),
        "rescaled", layer->is_rescaled);
    Figures figures = figures_of(layer);
    for (const Figure *figure = figures.items; figure->name; figure++) {
        bool is_integer = figure->is_count && !isnan(figure->value);
        json_t *value = is_integer ? json_integer((json_int_t)figure->value)
                                   : json_of_real(figure->value);
        if (json_object_set_new(object, figure->name, value) == 0) continue;
        json_decref(object);
        return NULL;
    }
    return object;
}

static json_t *finding_json(const void *item) {
    const Advice *advice = item;
    const LayerError *layer = advice->finding->layer;
    return json_pack("{so ss so so so so so}",
        "tensor", json_of_name(layer->name),
        "cause", cause_name(advice->finding->cause),
        "share", json_of_real(layer->share),
        "mended_sqnr_db", json_of_real(layer->mended_sqnr),
        "explanation", json_of_name(advice->explanation),
        "advice", json_of_name(advice->remedy),
        "command", json_of_name(advice->command));
}

json_t *build_compare_json(const void *result) {
    const CompareReport *report = result;
    const Comparison *comparison = &report->comparison;
    return json_pack("{sb so so so so so so so so so so}",
        "passed", report->passed,
        "samples", json_of_count(comparison->samples),
        "skipped_samples", json_of_count(comparison->skipped),
        "layer_samples", json_of_count(comparison->traced),
        "sqnr_db", json_of_real(comparison->sqnr),
        "predicted_sqnr_db", json_of_real(comparison->predicted_sqnr),
        "outputs", outputs_json(comparison),
        "accuracy", accuracy_json(&comparison->accuracy),
        "findings", JSON_OF_LIST(report->advice, comparison->finding_count, finding_json),
        "unmatched_tensors", json_of_count(comparison->unmatched),
        "layers", JSON_OF_LIST(comparison->ranked, comparison->layer_count, layer_json));
}
// clang-format on

void write_compare_csv(Text *out, const void *result) {
    const Comparison *comparison = &((const CompareReport *)result)->comparison;
    Figures figures = figures_of(&(LayerError){0});
    text_add(out, "tensor,quantized_tensor,operator,type,cause");
    for (const Figure *figure = figures.items; figure->name; figure++)
        text_add(out, ",%s", figure->name);
    text_add(out, "\n");
    for (size_t i = 0; i < comparison->layer_count; i++) {
        const LayerError *layer = comparison->ranked[i];
        const char *names[] = {layer->name, layer->twin_name, layer->operator_name};
        for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
            text_add_csv(out, names[k]);
            text_add(out, ",");
        }
        text_add(out, "%s,", tare_type_name(layer->type));
        for (size_t k = 0; k < comparison->finding_count; k++)
            if (comparison->findings[k].layer == layer)
                text_add(out, "%s", cause_name(comparison->findings[k].cause));
        figures = figures_of(layer);
        for (const Figure *figure = figures.items; figure->name; figure++)
            if (isfinite(figure->value))
                text_add(out, ",%.7g", figure->value);
            else
                text_add(out, ",");
        text_add(out, "\n");
    }
}

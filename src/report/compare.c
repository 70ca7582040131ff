#include "report/compare.h"

#include <stdio.h>
#include <string.h>

#include "report/characters.h"

Quantity decibel_text(double sqnr) {
    Quantity quantity = {"exact"};
    if (sqnr < MAX_DECIBELS) (void)snprintf(quantity.text, sizeof quantity.text, "%.1f", sqnr);
    return quantity;
}

Quantity percent_text(double share) {
    Quantity quantity = {"<0.1%"};
    if (share == 0 || share >= 0.0005)
        (void)snprintf(quantity.text, sizeof quantity.text, "%.*f%%", share != 0, 100 * share);
    return quantity;
}

const char *decisions_name(OutputKind kind) {
    return kind == KIND_LOGITS ? "detections" : "top-1 decisions";
}

/* The bytes of the leading scopes that the name shares with layers all along the network. */
static size_t shared_scopes(const Comparison *comparison, const char *name) {
    size_t shared = strcspn(name, ";");
    for (size_t quarter = 1; quarter <= 3; quarter++) {
        const char *other = comparison->layers[quarter * comparison->layer_count / 4].name;
        size_t same = 0;
        while (same < shared && name[same] == other[same])
            same++;
        shared = same;
    }
    while (shared && name[shared - 1] != '/')
        shared--;
    return shared ? shared - 1 : 0;
}

void add_layer_name(Text *out, const Comparison *comparison, const LayerError *layer,
                    size_t width) {
    SCOPED_TEXT(clean);
    bool fits = strlen(layer->name) <= width;
    size_t skipped = fits ? 0 : shared_scopes(comparison, layer->name);
    if (skipped) text_add(&clean, "*");
    text_add_name(&clean, layer->name + skipped, SIZE_MAX);
    const char *name = text_string(&clean);
    size_t wanted = fits || !name[strcspn(name, ";")] ? clean.size : strcspn(name, ";") + 1;
    size_t size = fitting_size(name, wanted, width);
    if (size < clean.size) size = fitting_size(name, wanted, width - 1);
    text_add(out, "%.*s%s", (int)size, name, size < clean.size ? "*" : "");
    out->failed |= clean.failed;
}

void add_layer_place(Text *out, const LayerError *layer) {
    if (layer->is_input)
        text_add(out, "an input");
    else
        text_add(out, "%.32s %zu", layer->operator_name, layer->position);
    if (layer->reader_name) text_add(out, ", before %.32s", layer->reader_name);
}

void add_verdict(Text *out, const CompareReport *report) {
    const Comparison *comparison = &report->comparison;
    if (comparison->worst_output == comparison->output_count) {
        text_add(out, "Failed: the float model's outputs are constant on these samples.");
        return;
    }
    double sqnr = comparison->outputs[comparison->worst_output].score.sqnr;
    text_add(out, "%s: the worst output has %.2f dB, and %g dB is asked for.",
             report->passed ? "Passed" : "Failed", sqnr, report->min_sqnr);
}

const OutputError *worst_part(const OutputError *whole) {
    const OutputError *worst = NULL;
    for (const OutputError *part = whole + 1; part <= whole + whole->part_count; part++)
        if (!part->score.is_constant && (!worst || part->score.sqnr < worst->score.sqnr))
            worst = part;
    return worst;
}

const Renderers compare_renderers = {write_compare_text, build_compare_json, write_compare_csv,
                                     write_compare_html};

#include "report/compare.h"

#include "base/numbers.h"
#include "report/table.h"

enum { SHOWN_LAYERS = 10, NAME_WIDTH = 35 };

static void write_heading(Text *out, const CompareReport *report) {
    const Comparison *comparison = &report->comparison;
    text_add(out, "float      ");
    text_add_name(out, report->original.path, TEXT_COLUMNS - 24);
    text_add(out, "  %s\nquantized  ", size_text((double)report->original.size).text);
    text_add_name(out, report->quantized.path, TEXT_COLUMNS - 24);
    text_add(out, "  %s\nsamples    %zu", size_text((double)report->quantized.size).text,
             comparison->samples);
    if (comparison->skipped) text_add(out, ", and %zu skipped for NaN", comparison->skipped);
    if (comparison->traced < comparison->samples)
        text_add(out, "; %zu for the layers", comparison->traced);
    text_add(out, "\n\n");
}

static void write_output(Table *table, const OutputError *output, bool is_worst_part) {
    const Score *score = &output->score;
    const Decisions *decisions = &score->decisions;
    table_cell(table, "%s", output->name);
    table_cell(table, "%s", decibel_text(score->sqnr).text);
    table_cell(table, "%.5f", score->cosine);
    table_cell(table, "%.3g", score->max_error);
    if (score->is_constant)
        table_cell(table, "constant, so not judged");
    else if (decisions->count)
        table_cell(table, "%s of %llu %s changed%s",
                   percent_text((double)decisions->changed / (double)decisions->count).text,
                   (unsigned long long)decisions->count, decisions_name(score->kind),
                   is_worst_part ? "; worst part" : "");
    else
        table_cell(table, "%s", is_worst_part ? "worst part" : "");
}

static void write_outputs(Text *out, const Comparison *comparison) {
    static const Column columns[] = {{"output", COLUMN_NAME},
                                     {"SQNR dB", COLUMN_RIGHT},
                                     {"cosine", COLUMN_RIGHT},
                                     {"max error", COLUMN_RIGHT},
                                     {"", COLUMN_LEFT}};
    Table table = table_begin(out, columns, COUNT_OF(columns));
    const OutputError *worst = NULL;
    bool has_logits = false;
    for (size_t i = 0; i < comparison->output_count; i++) {
        const OutputError *output = &comparison->outputs[i];
        if (!output->is_part) worst = worst_part(output);
        has_logits |= output->score.kind == KIND_LOGITS;
        write_output(&table, output, output == worst);
    }
    table_end(&table);
    if (has_logits) text_add(out, "A detector's score logits are measured after a sigmoid.\n");
}

static void write_hits(Table *table, const char *name, const Hits *hits) {
    table_cell(table, "%s", name);
    const Estimate *shares[] = {&hits->before, &hits->after};
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        table_cell(table, "%.1f%% (%.1f to %.1f)", 100 * shares[i]->value, 100 * shares[i]->low,
                   100 * shares[i]->high);
    table_cell(table, "%+.1f (%+.1f to %+.1f)", 100 * hits->change.value, 100 * hits->change.low,
               100 * hits->change.high);
}

static void write_accuracy(Text *out, const Accuracy *accuracy) {
    static const Column columns[] = {{"accuracy", COLUMN_LEFT},
                                     {"float (95% interval)", COLUMN_RIGHT},
                                     {"quantized", COLUMN_RIGHT},
                                     {"change in points", COLUMN_RIGHT}};
    text_add(out, "\n");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    write_hits(&table, "top-1", &accuracy->top1);
    if (accuracy->has_top5) write_hits(&table, "top-5", &accuracy->top5);
    table_end(&table);
}

static void write_layer(Table *table, const Comparison *comparison, const LayerError *layer) {
    SCOPED_TEXT(name);
    add_layer_name(&name, comparison, layer, NAME_WIDTH);
    table->out->failed |= name.failed;
    table_cell(table, "%s", percent_text(layer->share).text);
    table_cell(table, "%s", text_string(&name));
    table_cell(table, "%s", layer->operator_name);
    table_cell(table, "%s", decibel_text(difference_sqnr(&layer->alone)).text);
    table_cell(table, "%s", decibel_text(difference_sqnr(&layer->accumulated)).text);
    table_cell(table, "%s", layer->weights.are_known ? decibel_text(layer->weights.sqnr).text : "");
    table_cell(table, "%s", layer->levels ? percent_text(layer->saturated).text : "");
    if (layer->levels)
        table_cell(table, "%zu", layer->levels_used);
    else
        table_cell(table, "float");
}

static void write_layers(Text *out, const Comparison *comparison) {
    static const Column columns[] = {{"share", COLUMN_RIGHT},   {"layer", COLUMN_NAME},
                                     {"operator", COLUMN_NAME}, {"alone", COLUMN_RIGHT},
                                     {"so far", COLUMN_RIGHT},  {"weights", COLUMN_RIGHT},
                                     {"clipped", COLUMN_RIGHT}, {"levels", COLUMN_RIGHT}};
    size_t shown =
        comparison->layer_count > SHOWN_LAYERS + 1 ? SHOWN_LAYERS : comparison->layer_count;
    text_add(out, "\nLayers by their share of the output's error, with SQNRs in dB:\n");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++)
        write_layer(&table, comparison, comparison->ranked[i]);
    table_end(&table);
    double rest = 0;
    for (size_t i = shown; i < comparison->layer_count; i++)
        rest += comparison->ranked[i]->share;
    if (shown < comparison->layer_count)
        text_add(out, "The other %zu have %s; --csv, --html and --json list all.\n",
                 comparison->layer_count - shown, percent_text(rest).text);
    if (comparison->unmatched)
        text_add(out,
                 "Float tensors with no counterpart: %zu. Their error counts in the next layer.\n",
                 comparison->unmatched);
}

static void write_finding(Text *out, const Comparison *comparison, size_t number,
                          const Advice *advice) {
    const LayerError *layer = advice->finding->layer;
    text_add(out, "\n%zu. %s in ", number, cause_name(advice->finding->cause));
    add_layer_name(out, comparison, layer, TEXT_COLUMNS - 24);
    text_add(out, "\n   (");
    add_layer_place(out, layer);
    text_add(out, ")\n");
    text_add_paragraph(out, 3,
                       "%s It makes %s of the error: without it, %.1f dB would be about %s. %s",
                       advice->explanation, percent_text(layer->share).text, comparison->sqnr,
                       decibel_text(layer->mended_sqnr).text, advice->remedy);
    text_add(out, "   $ %s\n", advice->command);
}

void write_compare_text(Text *out, const void *result) {
    const CompareReport *report = result;
    const Comparison *comparison = &report->comparison;
    write_heading(out, report);
    write_outputs(out, comparison);
    if (comparison->accuracy.output) write_accuracy(out, &comparison->accuracy);
    write_layers(out, comparison);
    if (!comparison->finding_count)
        text_add(out, "\nNo findings.%s\n",
                 comparison->sqnr < ROUNDING_SQNR
                     ? " For less error, quantize with --min-sqnr or --scheme 16x8."
                     : "");
    for (size_t i = 0; i < comparison->finding_count; i++)
        write_finding(out, comparison, i + 1, &report->advice[i]);
    if (!report->has_min_sqnr) return;
    text_add(out, "\n");
    add_verdict(out, report);
    text_add(out, "\n");
}

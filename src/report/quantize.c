#include "report/quantize.h"

#include "quantize/account.h"
#include "report/table.h"

enum { MOST_DEPARTURES_SHOWN = 12 };

static void write_outputs(Text *out, const GraphAccount *graph) {
    static const Column columns[] = {{"output", COLUMN_NAME},
                                     {"SQNR", COLUMN_RIGHT},
                                     {"cosine", COLUMN_RIGHT},
                                     {"max error", COLUMN_RIGHT},
                                     {"decisions changed", COLUMN_RIGHT}};
    text_add(out, "\nProved in the exact engine on %zu %s:\n", graph->proof_count,
             graph->proof_is_held_out  ? "held-out samples"
             : graph->proof_count == 1 ? "sample"
                                       : "samples");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < graph->output_count; i++) {
        const Score *score = &graph->outputs[i].score;
        table_cell(&table, "%s", graph->outputs[i].name);
        if (score->is_constant)
            table_cell(&table, "constant");
        else
            table_cell(&table, "%.1f dB", score->sqnr);
        table_cell(&table, "%.5f", score->cosine);
        table_cell(&table, "%.3g", score->max_error);
        if (score->decisions.count)
            table_cell(&table, "%llu of %llu", (unsigned long long)score->decisions.changed,
                       (unsigned long long)score->decisions.count);
        else
            table_cell(&table, "-");
    }
    table_end(&table);
    if (graph->outliers.count)
        text_add(out, "On the skipped outliers the worst output has %.1f dB.\n",
                 graph->outliers.sqnr);
    if (graph->loud.count)
        text_add_paragraph(
            out, 0,
            "The loudest %zu of the samples saturate, to spare the others' precision; "
            "on those the worst output has %.1f dB. --keep-outliers covers them.",
            graph->loud.count, graph->loud.sqnr);
}

static void write_layers(Text *out, const GraphAccount *graph) {
    bool has_shares = !isnan(graph->worst_layers[0].share);
    const Column columns[] = {{"worst layers", COLUMN_NAME},
                              {"operator", COLUMN_LEFT},
                              {has_shares ? "share of rounding error" : "own SQNR", COLUMN_RIGHT}};
    text_add(out, "\n");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < graph->worst_layer_count; i++) {
        const LayerAccount *layer = &graph->worst_layers[i];
        table_cell(&table, "%s", layer->name);
        table_cell(&table, "%s", layer->kind);
        if (has_shares)
            table_cell(&table, "%.0f%%", 100 * layer->share);
        else
            table_cell(&table, "%.1f dB", layer->sqnr);
    }
    table_end(&table);
}

static void write_departures(Text *out, const GraphAccount *graph) {
    static const Column columns[] = {{"in another type", COLUMN_NAME},
                                     {"operator", COLUMN_LEFT},
                                     {"type", COLUMN_LEFT},
                                     {"why", COLUMN_LEFT}};
    text_add(out, "\n");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < MIN(graph->departure_count, MOST_DEPARTURES_SHOWN); i++) {
        const Departure *departure = &graph->departures[i];
        table_cell(&table, "%s", departure->name);
        table_cell(&table, "%s", departure->kind);
        table_cell(&table, "%s", tare_type_name(departure->precision));
        table_cell(&table, "%s", departure->reason);
    }
    table_end(&table);
    if (graph->departure_count > MOST_DEPARTURES_SHOWN)
        text_add(out, "and %zu more, which --json lists\n",
                 graph->departure_count - MOST_DEPARTURES_SHOWN);
}

static void write_text(Text *out, const void *result) {
    const Account *account = result;
    double shrinkage = (double)account->source_size / (double)account->size;
    text_add(out, "%s for %s, %s in and %s out: %s -> %s (%.1fx %s)\n", account->scheme,
             account->target, tare_type_name(account->input_type),
             tare_type_name(account->output_type), size_text((double)account->source_size).text,
             size_text((double)account->size).text, fmax(shrinkage, 1 / shrinkage),
             shrinkage < 1 ? "larger" : "smaller");
    for (const GraphAccount *graph = account->graphs;
         graph < account->graphs + account->graph_count; graph++) {
        if (account->graph_count > 1) text_add(out, "\nSignature %s\n", graph->signature);
        if (graph->sample_count)
            text_add(out, "%zu samples used, %zu skipped, at %s effort\n",
                     graph->sample_count + graph->loud.count, graph->skipped_count,
                     account->is_fast ? "fast" : "default");
        if (graph->output_count) write_outputs(out, graph);
        if (!graph->proof_count) text_add(out, "Not proved: give --data to see the error.\n");
        if (graph->worst_layer_count) write_layers(out, graph);
        if (graph->departure_count) write_departures(out, graph);
    }
    if (account->path) text_add(out, "\nWrote %s\n", account->path);
}

static json_t *output_json(const void *item) {
    const OutputAccount *output = item;
    const Score *score = &output->score;
    return json_pack("{so ss sb sb so so so so so}", "name", json_of_name(output->name), "kind",
                     kind_name(score->kind), "is_part", output->is_part, "is_constant",
                     score->is_constant, "sqnr_db", json_of_real(score->sqnr), "cosine",
                     json_of_real(score->cosine), "max_error", json_of_real(score->max_error),
                     "decisions", json_of_count(score->decisions.count), "changed_decisions",
                     json_of_count(score->decisions.changed));
}

static json_t *skipped_json(const void *item) {
    const SkippedSample *sample = item;
    return json_pack("{so so ss}", "sample", json_of_count(sample->number), "name",
                     json_of_name(sample->name), "reason",
                     sample->is_outlier ? "outlier" : "not finite");
}

static json_t *layer_json(const void *item) {
    const LayerAccount *layer = item;
    return json_pack("{so so so so}", "tensor", json_of_name(layer->name), "operator",
                     json_of_name(layer->kind), "share", json_of_real(layer->share), "own_sqnr_db",
                     json_of_real(layer->sqnr));
}

static json_t *departure_json(const void *item) {
    const Departure *departure = item;
    return json_pack("{so so ss ss}", "tensor", json_of_name(departure->name), "operator",
                     json_of_name(departure->kind), "type", tare_type_name(departure->precision),
                     "reason", departure->reason);
}

static json_t *group_json(const GroupAccount *group) {
    return json_pack("{so so}", "samples", json_of_count(group->count), "sqnr_db",
                     json_of_real(group->count ? group->sqnr : NAN));
}

static json_t *graph_json(const void *item) {
    const GraphAccount *graph = item;
    return json_pack(
        "{so so so so so so so so so}", "signature", json_of_name(graph->signature), "samples",
        json_of_count(graph->sample_count + graph->loud.count), "proof_samples",
        json_of_count(graph->proof_count), "skipped",
        JSON_OF_LIST(graph->skipped, graph->skipped_count, skipped_json), "outliers",
        group_json(&graph->outliers), "saturating", group_json(&graph->loud), "outputs",
        JSON_OF_LIST(graph->outputs, graph->output_count, output_json), "worst_layers",
        JSON_OF_LIST(graph->worst_layers, graph->worst_layer_count, layer_json), "other_types",
        JSON_OF_LIST(graph->departures, graph->departure_count, departure_json));
}

/* The first signature's fields stand at the top, since most models have only that one. */
static json_t *write_json(const void *result) {
    const Account *account = result;
    json_t *tree = json_pack(
        "{ss ss ss ss ss so so}", "scheme", account->scheme, "target", account->target, "effort",
        account->is_fast ? "fast" : "default", "input_type", tare_type_name(account->input_type),
        "output_type", tare_type_name(account->output_type), "source_bytes",
        json_of_count(account->source_size), "bytes", json_of_count(account->size));
    if (!json_object_update_new(tree, graph_json(account->graphs)) &&
        !json_object_set_new(
            tree, "other_signatures",
            JSON_OF_LIST(account->graphs + 1, account->graph_count - 1, graph_json)))
        return tree;
    json_decref(tree);
    return NULL;
}

const Renderers quantize_renderers = {write_text, write_json};

#include "report/bench.h"

#include "base/numbers.h"
#include "report/table.h"

static double gmacs_per_second(uint64_t macs, double seconds) {
    return (double)macs / seconds * 1e-9;
}

static void write_steps(Text *out, const Timing *timing) {
    static const Column columns[] = {{"step", COLUMN_RIGHT},   {"operators", COLUMN_NAME},
                                     {"in", COLUMN_LEFT},      {"out", COLUMN_LEFT},
                                     {"us", COLUMN_RIGHT},     {"share", COLUMN_RIGHT},
                                     {"GMAC/s", COLUMN_RIGHT}, {"output", COLUMN_NAME}};
    double total = 0;
    for (size_t i = 0; i < timing->step_count; i++)
        total += timing->steps[i].median;
    text_add(out, "\n");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < timing->step_count; i++) {
        const StepTiming *step = &timing->steps[i];
        table_cell(&table, "%zu", i);
        table_cell(&table, "%s", step->operators);
        table_cell(&table, "%s", shape_text(&step->input_shape).text);
        table_cell(&table, "%s", shape_text(&step->output_shape).text);
        table_cell(&table, "%.2f", 1e6 * step->median);
        table_cell(&table, "%.1f%%", 100 * step->median / total);
        if (step->macs)
            table_cell(&table, "%.1f", gmacs_per_second(step->macs, step->median));
        else
            table_cell(&table, "-");
        table_cell(&table, "%s", step->output);
    }
    table_end(&table);
}

static void write_text(Text *out, const void *result) {
    const Timing *timing = result;
    text_add(out, "median   %.2f us (fastest %.2f, 90th percentile %.2f, %zu runs)\n",
             1e6 * timing->median, 1e6 * timing->fastest, 1e6 * timing->ninetieth, timing->runs);
    text_add(out, "work     %s MACs, at %.1f GMAC/s\n", count_text((double)timing->macs).text,
             gmacs_per_second(timing->macs, timing->median));
    text_add(out, "engine   %s on %d thread%s; set up in %.2f ms; %s of working memory\n",
             timing->backend, timing->threads, timing->threads == 1 ? "" : "s", 1e3 * timing->setup,
             size_text((double)timing->memory).text);
    if (timing->step_count) write_steps(out, timing);
}

static json_t *step_json(const void *item) {
    const StepTiming *step = item;
    // clang-format off
    return json_pack("{so so so so so so so}",
        "operators", json_of_name(step->operators),
        "output", json_of_name(step->output),
        "input_shape", json_of_shape(&step->input_shape),
        "output_shape", json_of_shape(&step->output_shape),
        "median_us", json_of_real(1e6 * step->median),
        "macs", json_of_count(step->macs),
        "gmacs_per_second", json_of_real(gmacs_per_second(step->macs, step->median)));
    // clang-format on
}

static json_t *build_json(const void *result) {
    const Timing *timing = result;
    // clang-format off
    return json_pack("{so so so so so so ss si so so so}",
        "median_us", json_of_real(1e6 * timing->median),
        "fastest_us", json_of_real(1e6 * timing->fastest),
        "p90_us", json_of_real(1e6 * timing->ninetieth),
        "runs", json_of_count(timing->runs),
        "macs", json_of_count(timing->macs),
        "gmacs_per_second", json_of_real(gmacs_per_second(timing->macs, timing->median)),
        "backend", timing->backend,
        "threads", timing->threads,
        "setup_us", json_of_real(1e6 * timing->setup),
        "memory_bytes", json_of_count(timing->memory),
        "steps", JSON_OF_LIST(timing->steps, timing->step_count, step_json));
    // clang-format on
}

const Renderers bench_renderers = {.text = write_text, .json = build_json};

#include "report/compare.h"

#include <stdio.h>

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

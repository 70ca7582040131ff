#include "report/check.h"

/* A fault often repeats in every layer. The text shows the first few, and JSON has them all. */
enum { SHOWN_OF_A_KIND = 4, NAME_WIDTH = 56, INDENT = 4 };

static const struct {
    const char *key, *phrase;
} effects[] = {
    [EFFECT_REFUSED] = {"refused", "will not load or run"},
    [EFFECT_WRONG] = {"wrong", "will compute wrongly"},
    [EFFECT_LEAVES_ACCELERATOR] = {"leaves_accelerator", "will leave the accelerator"},
    [EFFECT_WARNING] = {"none", NULL},
};

static const char *severity(const Finding *finding) {
    return finding->effect == EFFECT_WARNING ? "warning" : "error";
}

static const Tensor *named_tensor(const Finding *finding) {
    const Operator *op = finding->op;
    return finding->tensor || !op || !op->outputs.count ? finding->tensor : op->outputs.items[0];
}

static void write_finding(Text *out, const Finding *finding) {
    const Tensor *tensor = named_tensor(finding);
    SCOPED_TEXT(place);
    if (finding->graph->index) text_add(&place, "subgraph %zu, ", finding->graph->index);
    if (finding->op) {
        text_add(&place, "operator %zu (", finding->op->position);
        text_add_name(&place, operator_name(finding->op), NAME_WIDTH);
        text_add(&place, ")%s", !tensor ? "" : finding->tensor ? ", " : ", writing ");
    }
    if (finding->tensor) text_add(&place, "tensor %zu ", tensor->index);
    if (tensor) text_add_name(&place, tensor->name, NAME_WIDTH);
    out->failed |= place.failed;
    if (place.size) {
        text_add(out, "  ");
        text_add_paragraph(out, INDENT, "%s", text_string(&place));
    }
    text_add(out, "%*s", INDENT, "");
    text_add_paragraph(out, INDENT, "%s", finding->message);
}

static bool is_alike(const Finding *a, const Finding *b) {
    return a->rule == b->rule && a->effect == b->effect;
}

static void write_kind(Text *out, const Finding *first, const Finding *end) {
    const char *phrase = effects[first->effect].phrase;
    text_add(out, "%s [%s]%s%s\n", severity(first), first->rule, phrase ? " " : "",
             phrase ? phrase : "");
    size_t count = 0;
    for (const Finding *finding = first; finding < end; finding++)
        if (is_alike(finding, first) && count++ < SHOWN_OF_A_KIND) write_finding(out, finding);
    if (count > SHOWN_OF_A_KIND)
        text_add(out, "  and %zu more; --json lists them all\n", count - SHOWN_OF_A_KIND);
    text_add(out, "  remedy: ");
    text_add_paragraph(out, INDENT, "%s", first->remedy);
    text_add(out, "\n");
}

static void write_text(Text *out, const void *result) {
    const Verdict *verdict = result;
    const Findings *findings = &verdict->findings;
    const Finding *end = findings->items + findings->count;
    for (const Finding *finding = findings->items; finding < end; finding++) {
        const Finding *earlier = finding;
        while (earlier > findings->items && !is_alike(earlier - 1, finding))
            earlier--;
        if (earlier == findings->items) write_kind(out, finding, end);
    }
    size_t errors = findings->error_count, warnings = findings->count - errors;
    text_add(out, "%s for %s: %zu error%s, %zu warning%s\n", errors ? "failed" : "passed",
             verdict->target->name, errors, errors == 1 ? "" : "s", warnings,
             warnings == 1 ? "" : "s");
}

static json_t *finding_json(const void *item) {
    const Finding *finding = item;
    const Operator *op = finding->op;
    const Tensor *tensor = named_tensor(finding);
    // clang-format off
    return json_pack("{ss ss ss so so so so so so ss}",
        "rule", finding->rule,
        "severity", severity(finding),
        "effect", effects[finding->effect].key,
        "subgraph", json_of_count(finding->graph->index),
        "operator", json_of_name(op ? operator_name(op) : NULL),
        "operator_index", op ? json_of_count(op->position) : json_null(),
        "tensor", json_of_name(tensor ? tensor->name : NULL),
        "tensor_index", tensor ? json_of_count(tensor->index) : json_null(),
        "message", json_of_name(finding->message),
        "remedy", finding->remedy);
    // clang-format on
}

static json_t *build_json(const void *result) {
    const Verdict *verdict = result;
    const Findings *findings = &verdict->findings;
    // clang-format off
    return json_pack("{ss sb so so so}",
        "target", verdict->target->name,
        "passed", findings->error_count == 0,
        "errors", json_of_count(findings->error_count),
        "warnings", json_of_count(findings->count - findings->error_count),
        "findings", JSON_OF_LIST(findings->items, findings->count, finding_json));
    // clang-format on
}

const Renderers check_renderers = {.text = write_text, .json = build_json};

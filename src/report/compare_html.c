/* A comparison as one page, with no script and nothing to fetch. */
#include "report/compare_charts.h"

#include "base/numbers.h"

static const char *const STYLE[] = {
    ":root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2230;--faint:#626c7e;",
    "--line:#e1e5ec;--blue:#2f66d0;--pale:#e7eefb;--red:#d1432f;--amber:#e2a030;--grey:#9aa5b8;",
    "--green:#1f8a55}",
    "@media(prefers-color-scheme:dark){:root{--page:#12151b;--card:#1b2029;--ink:#e6e9ef;",
    "--faint:#98a2b3;--line:#2c3340;--blue:#6d9bf5;--pale:#222f49;--red:#f2715e;--grey:#66728a;",
    "--green:#4cc38a}}",
    "*{box-sizing:border-box}",
    "body{margin:0 auto;padding:28px 24px 60px;max-width:1180px;background:var(--page);",
    "color:var(--ink);font:14px/1.5 system-ui,sans-serif;font-variant-numeric:tabular-nums}",
    "h1{font-size:22px;margin:0;overflow-wrap:anywhere}h2{font-size:16px;margin:26px 0 8px}",
    "h3{font-size:14px;margin:0 0 6px;overflow-wrap:anywhere}p{margin:6px 0}",
    "a{color:inherit;text-decoration:none}a:hover{text-decoration:underline}",
    "code{font:12px/1.5 ui-monospace,'DejaVu Sans Mono',monospace;overflow-wrap:anywhere}",
    ".faint,figcaption,dt,th,.head{color:var(--faint);font-weight:400}",
    ".card{background:var(--card);border:1px solid var(--line);border-radius:10px;",
    "padding:14px 18px;margin-bottom:10px;overflow-x:auto}",
    ".tiles{display:flex;flex-wrap:wrap;gap:0 10px;margin-top:16px}.tiles .card{flex:1 1 170px}",
    ".tiles b{display:block;font-size:26px;line-height:1.3}",
    ".bad{color:var(--red)}.good{color:var(--green)}",
    ".panel{display:grid;grid-template-columns:minmax(0,1.4fr) 1fr 1fr;gap:22px}",
    "@media(max-width:820px){.panel{grid-template-columns:1fr}}",
    ".cause{background:var(--red);color:var(--card);border-radius:5px;padding:1px 8px;",
    "margin-right:8px}h3 a{margin-right:6px}",
    ".command{display:block;background:var(--page);border-radius:6px;padding:7px 10px;",
    "margin-top:8px;user-select:all}",
    "table{width:100%;border-collapse:collapse}td,th{padding:5px 8px;text-align:right}",
    "td{border-top:1px solid var(--line)}td:first-child,th:first-child{text-align:left}",
    ".part td:first-child{padding-left:28px}",
    ".row{display:grid;grid-template-columns:150px minmax(160px,1fr) 170px repeat(5,66px);",
    "gap:8px;align-items:center;padding:5px 0;min-width:880px}",
    ".row>:nth-child(n+4){text-align:right}",
    ".row>*{white-space:nowrap;overflow:hidden;text-overflow:ellipsis}",
    "details{border-top:1px solid var(--line)}summary{cursor:pointer}",
    "summary:hover,details:target summary{background:var(--pale)}",
    "details .panel{padding:6px 0 16px}",
    "dl{display:grid;grid-template-columns:auto 1fr;gap:0 12px;margin:0;font-size:13px}",
    "dd{margin:0}",
    ".share{display:flex;align-items:center}.share b{width:56px;flex:none}.share i{height:10px}",
    ".key{font-size:12px;color:var(--faint);margin:0 0 8px}",
    ".key i{display:inline-block;width:10px;height:10px;border-radius:2px;margin:0 5px 0 14px}",
    ".key i:first-child{margin-left:0}",
    "i.blue{background:var(--blue)}i.red{background:var(--red)}i.amber{background:var(--amber)}",
    "i.grey{background:var(--grey)}",
    "figure{margin:0}figcaption{font-size:12px}svg{display:block;width:100%}",
    "svg text{font-size:11px;fill:var(--faint)}.end{text-anchor:end}.middle{text-anchor:middle}",
    ".grid{stroke:var(--line)}.axis{stroke:var(--grey)}.range{fill:var(--pale)}",
    ".so-far{fill:none;stroke:var(--blue);stroke-width:2;stroke-linejoin:round}",
    ".alone{fill:var(--amber)}.plain{fill:var(--grey)}.found{fill:var(--red)}",
    ".inside{stroke:var(--blue)}.outside{stroke:var(--red)}",
    ".hover{fill:var(--blue);opacity:0}a:hover .hover{opacity:.12}",
};

/* Percentages may start with "<". */
static void add_percent(Text *out, const char *before, double share, const char *after) {
    text_add(out, "%s", before);
    text_add_html(out, percent_text(share).text);
    text_add(out, "%s", after);
}

static void write_head(Text *out, const CompareReport *report) {
    text_add(out,
             "<!doctype html>\n<html lang='en'><meta charset='utf-8'>\n"
             "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
             "<meta http-equiv='Content-Security-Policy' "
             "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>tare compare: ");
    add_html_name(out, report->quantized.path, 60);
    text_add(out, "</title>\n<style>\n");
    for (size_t i = 0; i < COUNT_OF(STYLE); i++)
        text_add(out, "%s\n", STYLE[i]);
    text_add(out, "</style>\n<h1>");
    add_html_name(out, report->quantized.path, 80);
    text_add(out, "</h1><p class='faint'>compared with ");
    add_html_name(out, report->original.path, 80);
    text_add(out, " on %zu sample%s</p>\n", report->comparison.samples,
             report->comparison.samples == 1 ? "" : "s");
    if (!report->has_min_sqnr) return;
    text_add(out, "<p class='%s'>", report->passed ? "good" : "bad");
    add_verdict(out, report);
    text_add(out, "</p>\n");
}

static void write_tiles(Text *out, const CompareReport *report) {
    const Comparison *comparison = &report->comparison;
    const Hits *top1 = &comparison->accuracy.top1;
    text_add(out, "<div class='tiles'><div class='card'><b>%s%s</b>SQNR at the output</div>",
             decibel_text(comparison->sqnr).text, comparison->sqnr < MAX_DECIBELS ? " dB" : "");
    for (size_t i = 0; i < comparison->output_count; i++) {
        const Score *score = &comparison->outputs[i].score;
        if (!score->decisions.count) continue;
        add_percent(out, "<div class='card'><b>",
                    (double)score->decisions.changed / (double)score->decisions.count, "</b>");
        text_add(out, "of %s changed</div>", decisions_name(score->kind));
        break;
    }
    if (comparison->accuracy.output)
        text_add(out, "<div class='card'><b>%.1f%%</b>top-1, from %.1f%% in float</div>",
                 100 * top1->after.value, 100 * top1->before.value);
    text_add(out, "<div class='card'><b>%s</b>", size_text((double)report->quantized.size).text);
    text_add(out, "from %s in float</div>", size_text((double)report->original.size).text);
    text_add(out, "<div class='card'><b class='%s'>%zu</b>finding%s</div></div>\n",
             comparison->finding_count ? "bad" : "good", comparison->finding_count,
             comparison->finding_count == 1 ? "" : "s");
}

static void write_finding(Text *out, const Comparison *comparison, const Advice *advice) {
    const LayerError *layer = advice->finding->layer;
    text_add(out,
             "<div class='card finding'><h3><span class='cause'>%s</span><a href='#layer-%td'>",
             cause_name(advice->finding->cause), layer - comparison->layers);
    add_html_layer(out, comparison, layer, 100);
    text_add(out, "</a> <span class='faint'>");
    SCOPED_TEXT(place);
    add_layer_place(&place, layer);
    text_add_html(out, text_string(&place));
    out->failed |= place.failed;
    text_add(out, "</span></h3><div class='panel'><div><p>");
    text_add_html(out, advice->explanation);
    add_percent(out, "</p><p>It makes <b>", layer->share, " of the error</b>");
    text_add(out, ": without it, %.1f dB would be about %s.</p><p>", comparison->sqnr,
             decibel_text(layer->mended_sqnr).text);
    text_add_html(out, advice->remedy);
    text_add(out, "</p></div>");
    draw_histogram(out, layer);
    draw_channels(out, layer);
    text_add(out, "</div><code class='command'>");
    text_add_html(out, advice->command);
    text_add(out, "</code></div>\n");
}

static void write_outputs(Text *out, const Comparison *comparison) {
    text_add(out, "<h2>Outputs</h2><div class='card'><table><tr><th>output<th>read as<th>SQNR, dB"
                  "<th>cosine<th>max error<th>decisions changed</tr>\n");
    for (size_t i = 0; i < comparison->output_count; i++) {
        const OutputError *output = &comparison->outputs[i];
        const Score *score = &output->score;
        text_add(out, "<tr%s><td><code>", output->is_part ? " class='part'" : "");
        add_html_name(out, output->name, 70);
        text_add(out, "</code><td>%s%s<td>%s<td>%.5f<td>%.3g<td>",
                 score->is_constant ? "a constant" : kind_name(score->kind),
                 score->kind == KIND_LOGITS ? ", after a sigmoid" : "",
                 decibel_text(score->sqnr).text, score->cosine, score->max_error);
        if (score->decisions.count)
            text_add(out, "%llu of %llu", (unsigned long long)score->decisions.changed,
                     (unsigned long long)score->decisions.count);
        text_add(out, "</tr>\n");
    }
    text_add(out, "</table></div>\n");
}

static void write_hits(Text *out, const char *name, const Hits *hits) {
    text_add(out, "<tr><td>%s", name);
    const Estimate *shares[] = {&hits->before, &hits->after};
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        text_add(out, "<td>%.1f%% <span class='faint'>(%.1f to %.1f)</span>",
                 100 * shares[i]->value, 100 * shares[i]->low, 100 * shares[i]->high);
    text_add(out, "<td>%+.1f <span class='faint'>(%+.1f to %+.1f)</span></tr>\n",
             100 * hits->change.value, 100 * hits->change.low, 100 * hits->change.high);
}

static void write_accuracy(Text *out, const Accuracy *accuracy) {
    text_add(out, "<div class='card'><table><tr><th>accuracy (95%% interval)<th>float<th>quantized"
                  "<th>change in points</tr>\n");
    write_hits(out, "top-1", &accuracy->top1);
    if (accuracy->has_top5) write_hits(out, "top-5", &accuracy->top5);
    text_add(out, "</table></div>\n");
}

static void write_difference(Text *out, const char *name, const Difference *difference) {
    text_add(out, "<dt>%s<dd>cosine %.5f, max error %.3g", name, difference_cosine(difference),
             difference->max_error);
}

static void write_facts(Text *out, const LayerError *layer) {
    text_add(out, "<dl><dt>tensor<dd>%s %s%s", tare_type_name(layer->type),
             shape_text(&layer->shape).text, layer->is_rescaled ? ", rescaled by channel" : "");
    if (layer->levels) {
        text_add(out, "<dt>codes<dd>scale %.4g, zero point %d", layer->step, layer->zero_point);
        text_add(out, "<dt>SQNR, dB<dd>clipping: %s, rounding: %s",
                 decibel_text(decibels(layer->alone.signal, layer->clipping_noise)).text,
                 decibel_text(decibels(layer->alone.signal, layer->rounding_noise)).text);
    }
    write_difference(out, "alone", &layer->alone);
    write_difference(out, "so far", &layer->accumulated);
    text_add(out, "<dt>name<dd><code>");
    add_html_name(out, layer->name, 200);
    text_add(out, "</code></dl>");
}

static void write_share(Text *out, const LayerError *layer, double largest_effect) {
    enum { BAR_WIDTH = 90 };
    static const char *const colours[] = {"red", "blue", "amber"};
    double effects[] = {layer->clipping_effect, layer->rounding_effect, layer->operator_effect};
    add_percent(out, "<span class='share'><b>", layer->share, "</b>");
    for (size_t i = 0; i < COUNT_OF(effects); i++)
        if (effects[i] > largest_effect / (4 * BAR_WIDTH))
            text_add(out, "<i class='%s' style='width:%.1fpx'></i>", colours[i],
                     BAR_WIDTH * effects[i] / largest_effect);
    text_add(out, "</span>");
}

static void write_layer(Text *out, const Comparison *comparison, const LayerError *layer) {
    text_add(out, "<details id='layer-%td'><summary class='row'>", layer - comparison->layers);
    write_share(out, layer, comparison->ranked[0]->effect);
    text_add(out, "<code>");
    add_html_layer(out, comparison, layer, 52);
    text_add(out, "</code><span class='faint'>");
    text_add_html(out, layer->operator_name);
    text_add(out, "</span><span>%s</span><span>%s</span><span>%s</span>",
             decibel_text(difference_sqnr(&layer->alone)).text,
             decibel_text(difference_sqnr(&layer->accumulated)).text,
             layer->weights.are_known ? decibel_text(layer->weights.sqnr).text : "");
    if (layer->levels) {
        add_percent(out, "<span>", layer->saturated, "</span>");
        text_add(out, "<span>%zu</span>", layer->levels_used);
    }
    text_add(out, "</summary><div class='panel'>");
    write_facts(out, layer);
    draw_histogram(out, layer);
    draw_channels(out, layer);
    text_add(out, "</div></details>\n");
}

static void write_layers(Text *out, const Comparison *comparison) {
    text_add(out,
             "<h2>Layers, by their share of the output's error</h2><div class='card'>"
             "<p class='key'><i class='red'></i>clipping<i class='blue'></i>rounding"
             "<i class='amber'></i>weights and arithmetic. SQNRs are in dB. Click a layer for its "
             "values and range.</p><div class='row head'><span>share</span><span>layer</span>"
             "<span>operator</span><span>alone</span><span>so far</span><span>weights</span>"
             "<span>clipped</span><span>levels</span></div>\n");
    for (size_t i = 0; i < comparison->layer_count; i++)
        write_layer(out, comparison, comparison->ranked[i]);
    text_add(out, "</div>\n");
}

void write_compare_html(Text *out, const void *result) {
    const CompareReport *report = result;
    const Comparison *comparison = &report->comparison;
    write_head(out, report);
    write_tiles(out, report);
    text_add(out,
             "<h2>Error along the network</h2><div class='card'><p class='key'>"
             "<i class='blue'></i>SQNR so far<i class='amber'></i>SQNR of the layer alone"
             "<i class='grey'></i>share of the output's error<i class='red'></i>a finding</p>");
    draw_network(out, comparison);
    text_add(out, "</div>\n");
    if (comparison->finding_count) text_add(out, "<h2>Findings</h2>\n");
    for (size_t i = 0; i < comparison->finding_count; i++)
        write_finding(out, comparison, &report->advice[i]);
    write_outputs(out, comparison);
    if (comparison->accuracy.output) write_accuracy(out, &comparison->accuracy);
    write_layers(out, comparison);
    text_add(out, "</html>\n");
}

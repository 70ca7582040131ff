#include "report/compare_charts.h"

#include <math.h>

#include "base/numbers.h"

/* In pixels. */
enum {
    NETWORK_WIDTH = 1080,
    NETWORK_LEFT = 52,
    LINES_TOP = 8,
    LINES_BOTTOM = 168,
    BARS_TOP = 196,
    BARS_BOTTOM = 260,
    SMALL_WIDTH = 340,
    SMALL_HEIGHT = 96,
    AXIS_HEIGHT = 18,
    CHANNELS_LEFT = 44,
};

enum { MOST_CHANNEL_BARS = 128, HIGHEST_SQNR = 60, LOWEST_SQNR = -20 };

/* Maps values to pixels, and keeps them inside. */
typedef struct {
    double low, high, start, end;
} Axis;

static double place(Axis axis, double value) {
    double share = (value - axis.low) / (axis.high - axis.low);
    return axis.start + (axis.end - axis.start) * fmin(fmax(share, 0), 1);
}

void add_html_layer(Text *out, const Comparison *comparison, const LayerError *layer,
                    size_t width) {
    SCOPED_TEXT(shortened);
    add_layer_name(&shortened, comparison, layer, width);
    text_add_html(out, text_string(&shortened));
    out->failed |= shortened.failed;
}

void add_html_name(Text *out, const char *name, size_t width) {
    SCOPED_TEXT(shortened);
    text_add_name(&shortened, name, width);
    text_add_html(out, text_string(&shortened));
    out->failed |= shortened.failed;
}

static void begin_chart(Text *out, int width, int height, const char *label) {
    text_add(out, "<svg viewBox='0 0 %d %d' role='img' aria-label='%s'>", width, height, label);
}

static void draw_level(Text *out, double y, double value, const char *unit) {
    text_add(out,
             "<path class='grid' d='M%d %.1fH%d'/><text x='%d' y='%.1f' class='end'>%.0f%s</text>",
             NETWORK_LEFT, y, NETWORK_WIDTH, NETWORK_LEFT - 8, y + 4, value, unit);
}

static Axis sqnr_axis(const Comparison *comparison) {
    double lowest = 10, highest = 30;
    for (size_t i = 0; i < comparison->layer_count; i++) {
        const LayerError *layer = &comparison->layers[i];
        double alone = difference_sqnr(&layer->alone);
        lowest = fmin(lowest, fmin(alone, difference_sqnr(&layer->accumulated)));
        if (alone < HIGHEST_SQNR) highest = fmax(highest, alone);
    }
    return (Axis){fmax(10 * floor(lowest / 10), LOWEST_SQNR), 10 * ceil(highest / 10), LINES_BOTTOM,
                  LINES_TOP};
}

static bool is_found(const Comparison *comparison, const LayerError *layer) {
    for (size_t i = 0; i < comparison->finding_count; i++)
        if (comparison->findings[i].layer == layer) return true;
    return false;
}

void draw_network(Text *out, const Comparison *comparison) {
    if (!comparison->layer_count) return;
    double count = (double)comparison->layer_count, pitch = (NETWORK_WIDTH - NETWORK_LEFT) / count;
    double bar = fmax(fmin(0.75 * pitch, 40), 1), radius = fmin(fmax(pitch / 3, 1.2), 3.5);
    Axis sqnrs = sqnr_axis(comparison);
    Axis shares = {0, fmax(ceil(comparison->ranked[0]->share * 10), 1) / 10, BARS_BOTTOM, BARS_TOP};
    begin_chart(out, NETWORK_WIDTH, BARS_BOTTOM + AXIS_HEIGHT + 2, "Error along the network");
    for (int level = (int)sqnrs.low; level <= sqnrs.high; level += 10)
        draw_level(out, place(sqnrs, level), level, " dB");
    draw_level(out, BARS_TOP, 100 * shares.high, "%");
    draw_level(out, BARS_BOTTOM, 0, "%");
    text_add(out, "<text x='%d' y='%d'>input</text><text x='%d' y='%d' class='end'>output</text>",
             NETWORK_LEFT, BARS_BOTTOM + 16, NETWORK_WIDTH, BARS_BOTTOM + 16);

    text_add(out, "<polyline class='so-far' points='");
    for (size_t i = 0; i < comparison->layer_count; i++)
        text_add(out, "%.1f,%.1f ", NETWORK_LEFT + pitch * ((double)i + 0.5),
                 place(sqnrs, difference_sqnr(&comparison->layers[i].accumulated)));
    text_add(out, "'/>\n");
    for (size_t i = 0; i < comparison->layer_count; i++) {
        const LayerError *layer = &comparison->layers[i];
        double x = NETWORK_LEFT + pitch * ((double)i + 0.5), top = place(shares, layer->share);
        double alone = difference_sqnr(&layer->alone);
        text_add(out, "<a href='#layer-%zu'><title>", i);
        add_html_layer(out, comparison, layer, 80);
        text_add(out, "\n%.1f%% of the error; dB alone: %s, so far: %s</title>", 100 * layer->share,
                 decibel_text(alone).text, decibel_text(difference_sqnr(&layer->accumulated)).text);
        text_add(out, "<rect class='hover' x='%.1f' width='%.2f' height='%d'/>", x - pitch / 2,
                 pitch, BARS_BOTTOM);
        if (alone <= sqnrs.high)
            text_add(out, "<circle class='alone' cx='%.1f' cy='%.1f' r='%.1f'/>", x,
                     place(sqnrs, alone), radius);
        text_add(out, "<rect class='%s' x='%.1f' y='%.1f' width='%.1f' height='%.1f'/></a>\n",
                 is_found(comparison, layer) ? "found" : "plain", x - bar / 2, top, bar,
                 BARS_BOTTOM - top);
    }
    text_add(out, "</svg>");
}

static void draw_bins(Text *out, const LayerError *layer, Axis values, bool inside) {
    double most = 1, width = (double)SMALL_WIDTH / HISTOGRAM_BINS;
    for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++)
        most = fmax(most, (double)layer->histogram[bin]);
    Axis counts = {0, log1p(most), 0, SMALL_HEIGHT - 4};
    text_add(out, "<path class='%s' stroke-width='%.1f' d='", inside ? "inside" : "outside",
             width - 1);
    for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
        double left = width * (double)bin;
        bool is_inside =
            left + width >= place(values, layer->low) && left <= place(values, layer->high);
        if (layer->histogram[bin] && is_inside == inside)
            text_add(out, "M%.1f %dv-%.0f", left + width / 2, SMALL_HEIGHT,
                     place(counts, log1p((double)layer->histogram[bin])));
    }
    text_add(out, "'/>");
}

void draw_histogram(Text *out, const LayerError *layer) {
    Axis values = {layer->histogram_low, layer->histogram_high, 0, SMALL_WIDTH};
    double low = layer->levels ? layer->low : layer->data_low;
    double high = layer->levels ? layer->high : layer->data_high;
    double left = place(values, low), right = place(values, high);
    text_add(out, "<figure>");
    begin_chart(out, SMALL_WIDTH, SMALL_HEIGHT + AXIS_HEIGHT, "Histogram");
    if (layer->levels)
        text_add(out, "<rect class='range' x='%.1f' width='%.1f' height='%d'/>", left,
                 fmax(right - left, 1), SMALL_HEIGHT);
    draw_bins(out, layer, values, true);
    draw_bins(out, layer, values, false);
    text_add(out, "<path class='axis' d='M0 %dH%d'/>", SMALL_HEIGHT, SMALL_WIDTH);
    double first = CLAMP(left, 18, SMALL_WIDTH - 70),
           second = CLAMP(right, first + 52, SMALL_WIDTH - 18);
    text_add(out, "<text x='%.0f' y='%d' class='middle'>%.3g</text>", first, SMALL_HEIGHT + 14,
             low);
    text_add(out, "<text x='%.0f' y='%d' class='middle'>%.3g</text>", second, SMALL_HEIGHT + 14,
             high);
    text_add(out, "</svg><figcaption>Float values (log count)%s</figcaption></figure>",
             layer->levels ? ", over the range" : "");
}

void draw_channels(Text *out, const LayerError *layer) {
    double low = layer->levels ? fminf(layer->low, layer->data_low) : layer->data_low;
    double high = layer->levels ? fmaxf(layer->high, layer->data_high) : layer->data_high;
    Axis values = {low, high, SMALL_HEIGHT, 4};
    size_t group = divide_up(layer->channels, MOST_CHANNEL_BARS);
    size_t bars = divide_up(layer->channels, group);
    double pitch = (double)(SMALL_WIDTH - CHANNELS_LEFT) / (double)bars;
    text_add(out, "<figure>");
    begin_chart(out, SMALL_WIDTH, SMALL_HEIGHT + AXIS_HEIGHT, "Ranges of the channels");
    if (layer->levels)
        text_add(out, "<rect class='range' x='%d' y='%.1f' width='%d' height='%.1f'/>",
                 CHANNELS_LEFT, place(values, layer->high), SMALL_WIDTH - CHANNELS_LEFT,
                 fmax(place(values, layer->low) - place(values, layer->high), 1));
    text_add(out, "<path class='inside' stroke-width='%.1f' d='", fmin(0.7 * pitch, 16));
    for (size_t bar = 0; bar < bars; bar++) {
        float lowest = INFINITY, highest = -INFINITY;
        for (size_t c = bar * group; c < MIN((bar + 1) * group, layer->channels); c++) {
            lowest = fminf(lowest, layer->channel_lows[c]);
            highest = fmaxf(highest, layer->channel_highs[c]);
        }
        double bottom = place(values, lowest);
        text_add(out, "M%.1f %.0fv-%.0f", CHANNELS_LEFT + pitch * ((double)bar + 0.5), bottom,
                 fmax(bottom - place(values, highest), 1));
    }
    text_add(out, "'/><text x='%d' y='12' class='end'>%.3g</text>", CHANNELS_LEFT - 4, high);
    text_add(out, "<text x='%d' y='%d' class='end'>%.3g</text>", CHANNELS_LEFT - 4, SMALL_HEIGHT,
             low);
    text_add(out, "<text x='%d' y='%d'>0</text><text x='%d' y='%d' class='end'>%zu</text>",
             CHANNELS_LEFT, SMALL_HEIGHT + 14, SMALL_WIDTH, SMALL_HEIGHT + 14, layer->channels - 1);
    text_add(out, "</svg><figcaption>Span of each channel");
    if (group > 1) text_add(out, ", %zu to a bar", group);
    text_add(out, "</figcaption></figure>");
}

#include "data/normalize.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "data/number.h"

enum { MAX_COLORS = 4 };

/* Reads up to MAX_COLORS numbers between commas, and the mark after them. 0 if they are not there.
 */
static size_t take_list(const char **text, char end, double *values) {
    for (size_t count = 0; count < MAX_COLORS;) {
        if (!take_number(text, &values[count++])) return 0;
        if (**text != ',') return *(*text)++ == end ? count : 0;
        ++*text;
    }
    return 0;
}

static void set_color(Normalization *result, size_t color, double mean, double deviation) {
    result->means[color] = (float)mean;
    result->deviations[color] = (float)deviation;
    result->count = MAX(result->count, color + 1);
}

static bool parse_numbers(const char *text, Normalization *result) {
    bool is_range = strchr(text, ':');
    double left[MAX_COLORS], right[MAX_COLORS];
    size_t lefts = take_list(&text, is_range ? ':' : '/', left);
    size_t rights = lefts ? take_list(&text, '\0', right) : 0;
    if (!rights || (lefts != rights && lefts != 1 && rights != 1)) return false;
    for (size_t color = 0; color < MAX(lefts, rights); color++) {
        double a = left[color % lefts], b = right[color % rights];
        if (is_range)
            set_color(result, color, -a * 255 / (b - a), 255 / (b - a));
        else
            set_color(result, color, a, b);
        if (!isfinite(result->means[color]) || !isnormal(result->deviations[color])) return false;
    }
    return true;
}

bool normalization_parse(const char *text, TareColors colors, Normalization *result) {
    static const double means[] = {0.485, 0.456, 0.406}, deviations[] = {0.229, 0.224, 0.225};
    *result = (Normalization){0};
    if (strcmp(text, "model") == 0) return true;
    if (strcmp(text, "imagenet") == 0) {
        for (size_t i = 0; i < 3; i++)
            set_color(result, colors == TARE_COLORS_BGR ? 2 - i : i, 255 * means[i],
                      255 * deviations[i]);
        return true;
    }
    REQUIRE(parse_numbers(text, result),
            "cannot read --normalize '%s'; give a range such as -1:1 or 0:255, imagenet, model, or "
            "MEANS/DEVIATIONS such as 123.7,116.3,103.5/58.4,57.1,57.4",
            text);
    /* torchvision's numbers, taken at their word, would turn pixels into values in the hundreds. */
    bool is_in_unit_scale = !strchr(text, ':');
    for (size_t i = 0; i < result->count; i++)
        is_in_unit_scale &= fabsf(result->means[i]) < 1 && fabsf(result->deviations[i]) < 1;
    REQUIRE(!is_in_unit_scale,
            "--normalize '%s' looks meant for pixels of 0 to 1, but it applies to pixels of 0 to "
            "255; multiply each number by 255",
            text);
    return true;
}

void normalization_range(const Normalization *normalization, float *low, float *high) {
    *low = INFINITY;
    *high = -INFINITY;
    for (size_t i = 0; i < normalization->count; i++) {
        float black = -normalization->means[i] / normalization->deviations[i];
        float white = (255 - normalization->means[i]) / normalization->deviations[i];
        *low = fminf(*low, fminf(black, white));
        *high = fmaxf(*high, fmaxf(black, white));
    }
}

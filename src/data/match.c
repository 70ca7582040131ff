/* Decides which of a bundle's arrays goes to which input. */
#include "data/parts.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "data/labels.h"

typedef struct {
    char text[400];
} Names;

static void add_name(Names *names, const char *name) {
    size_t used = strlen(names->text);
    (void)snprintf(names->text + used, sizeof names->text - used, "%s'%s'", used ? ", " : "",
                   name ? name : "");
}

static Names array_names(Bundle bundle) {
    Names names = {""};
    for (size_t i = 0; i < bundle.count; i++)
        add_name(&names, bundle.arrays[i].name);
    return names;
}

static Names input_names(const Feed *feed) {
    Names names = {""};
    for (size_t i = 0; i < feed->input_count; i++)
        add_name(&names, feed->targets[i].name);
    return names;
}

static Array *array_named(Bundle bundle, const char *name) {
    for (size_t i = 0; i < bundle.count; i++)
        if (bundle.arrays[i].name && strcmp(bundle.arrays[i].name, name) == 0)
            return &bundle.arrays[i];
    return NULL;
}

bool is_label_name(const Feed *feed, const char *name) {
    static const char *const usual[] = {"labels", "label", "y", "class", "classes", "target"};
    if (!name) return false;
    if (feed->samples->options.label_name)
        return strcmp(name, feed->samples->options.label_name) == 0;
    for (size_t i = 0; i < feed->input_count; i++)
        if (strcmp(name, feed->targets[i].name) == 0) return false;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (strcasecmp(name, usual[i]) == 0) return true;
    return false;
}

/* A pair without names, for a model with one input, is a data set's (x, y). */
static bool holds_labels(const Feed *feed, Bundle bundle, size_t index) {
    const char *name = bundle.arrays[index].name;
    if (!name) return feed->input_count == 1 && bundle.count == 2 && index == 1;
    return bundle.count > 1 && is_label_name(feed, name);
}

/* A model's only input takes the only array that fits it, under any name. */
static bool choose_only_array(const Feed *feed, Bundle bundle, Array **chosen) {
    size_t candidates = 0, fitting = 0;
    for (size_t i = 0; i < bundle.count; i++) {
        Array copy = bundle.arrays[i];
        if (holds_labels(feed, bundle, i)) continue;
        bool fits = fit_array(&copy, feed->targets, feed->samples->options.layout, &(Fit){0});
        if (fits || fitting == 0) *chosen = &bundle.arrays[i];
        candidates++;
        fitting += fits;
    }
    bool is_clear = candidates == 1 || fitting == 1;
    REQUIRE(is_clear || bundle.arrays->name,
            "a sample is a list of %zu arrays, but the model has the one input '%s' %s; give each "
            "sample as one array",
            bundle.count, feed->targets->name, shape_text(&feed->targets->shape).text);
    REQUIRE(is_clear, "%s of its arrays (%s) fit input '%s' %s; choose one with --array NAME",
            fitting ? "several" : "none", array_names(bundle).text, feed->targets->name,
            shape_text(&feed->targets->shape).text);
    return true;
}

static bool choose_array(const Feed *feed, Bundle bundle, size_t input, Array **chosen) {
    const Target *target = &feed->targets[input];
    const char *wanted = feed->samples->options.array;
    bool is_only = target == feed_only_input(feed);
    if (wanted && is_only) {
        *chosen = array_named(bundle, wanted);
        REQUIRE(*chosen, "it has no array '%s', only %s", wanted, array_names(bundle).text);
        return true;
    }
    REQUIRE(!wanted || feed_only_input(feed), "--array is for a model with one input, not %s",
            input_names(feed).text);
    *chosen = array_named(bundle, target->name);
    if (!*chosen) *chosen = array_named(bundle, target->tensor_name);
    if (*chosen) return true;
    if (is_only && bundle.count == 1)
        *chosen = bundle.arrays;
    else if (feed->input_count == 1)
        return choose_only_array(feed, bundle, chosen);
    else if (bundle.count >= feed->input_count && !bundle.arrays[input].name)
        *chosen = &bundle.arrays[input];
    REQUIRE(*chosen || target->may_be_absent,
            "it has no array for input '%s'; it holds %s, and the model takes %s. Name them as in "
            "numpy.savez(file, **{name: array})",
            target->name, array_names(bundle).text, input_names(feed).text);
    return true;
}

/* Bytes for an image input that takes real numbers are pixels, as an image file's are. */
static bool treat_as_pixels(const Assembly *assembly, const Array *array, Target *target) {
    const Feed *feed = assembly->feed;
    bool takes_reals = target->type == TARE_FLOAT32 || target->is_quantized;
    if (feed->samples->options.normalize || !target->fits_image || !takes_reals ||
        target->type == TARE_UINT8)
        return true;
    bool is_bytes = array->view.type == TARE_UINT8;
    if (feed->part_count > 0) {
        REQUIRE(!target->stated.count || is_bytes == (target->normalization.count > 0),
                "only some of the files hold uint8 pixels, which the model's metadata normalizes; "
                "save them all in one type");
        return true;
    }
    if (is_bytes && target->stated.count) return choose_normalization(feed, target);
    if (is_bytes && target->channel_axis >= 0)
        job_warn(assembly->job,
                 "input '%s' gets uint8 pixels, and the model does not state their normalization, "
                 "so they stay 0 to 255; give --normalize as in training, such as -1:1 or 0:255",
                 target->name);
    return true;
}

static bool open_strand(Assembly *assembly, const Array *array, Target *target, Strand *strand) {
    const Feed *feed = assembly->feed;
    *strand = (Strand){true, *array};
    array = &strand->array;
    TRY(fit_array(&strand->array, target, feed->samples->options.layout, &strand->fit));
    REQUIRE(feed->part_count == 0 || shape_equal(&strand->fit.shape, &target->shape),
            "its samples are %s, but those before are %s; one run takes one size",
            shape_text(&strand->fit.shape).text, shape_text(&target->shape).text);
    target->shape = strand->fit.shape;
    TRY(treat_as_pixels(assembly, array, target));
    TRY(array_make_sliceable(&assembly->spool, &strand->array));
    if (assembly->closes_files && array->disk != assembly->spool.disk) strand->array.disk = NULL;
    size_t count = strand->fit.count;
    return !array->entry || checksum_create(assembly->arena, array->header_crc, count,
                                            view_bytes(&array->view) / count, &strand->checksum);
}

static bool find_labels(Assembly *assembly, Bundle bundle, Part *part) {
    const Feed *feed = assembly->feed;
    const TareSampleOptions *options = &feed->samples->options;
    if (options->labels || feed->samples->labels) return true;
    for (size_t i = 0; i < bundle.count; i++) {
        const Array *array = &bundle.arrays[i];
        const char *name = array->name ? array->name : "y";
        if (!holds_labels(feed, bundle, i)) continue;
        if (labels_from_array(assembly->arena, array, part->count, &part->labels)) return true;
        if (options->label_name || last_error()->status != TARE_INVALID)
            return FAIL_IN("the labels in '%s'", name);
        if (feed->part_count == 0)
            job_warn(assembly->job, "'%s' is not used as labels: %s", name, last_error()->message);
    }
    REQUIRE(!options->label_name, "it has no labels named '%s', only %s", options->label_name,
            array_names(bundle).text);
    return true;
}

#define FILE_ORDER "arrays without names go in the file's order of inputs, which is %s"

static bool blame_array(const Feed *feed, Bundle bundle, const Array *array) {
    if (bundle.count == 1) return false;
    if (array->name) return FAIL_IN("array '%s'", array->name);
    return feed->input_count > 1 && FAIL_IN(FILE_ORDER, input_names(feed).text);
}

/* Converters shuffle inputs, and only their shapes would reveal it. */
static void warn_of_possible_swap(const Assembly *assembly) {
    const Feed *feed = assembly->feed;
    for (size_t i = 1; i < feed->input_count; i++) {
        for (size_t other = 0; other < i; other++) {
            if (!shape_equal(&feed->targets[i].shape, &feed->targets[other].shape)) continue;
            job_warn(assembly->job, FILE_ORDER "; name them to be sure", input_names(feed).text);
            return;
        }
    }
}

bool assemble_bundle(Assembly *assembly, SampleFile file, Bundle bundle) {
    Feed *feed = assembly->feed;
    REQUIRE(bundle.count > 0, "it holds no samples%s",
            file.name ? " as NumPy arrays; if it is an archive of other files, unpack it" : "");
    const TareSampleOptions *options = &feed->samples->options;
    REQUIRE(!options->resize && options->crop == 0,
            "--resize and --crop are for image files; arrays must have the input's size");
    REQUIRE(options->colors == TARE_COLORS_RGB,
            "--colors is for image files; arrays must have the model's order of colours");
    Part part = {file, feed->count};
    TRY(ALLOCATE(assembly->arena, part.strands, feed->input_count));
    for (size_t i = 0; i < feed->input_count; i++) {
        Array *array = NULL;
        TRY(choose_array(feed, bundle, i, &array));
        if (!array) continue;
        if (!open_strand(assembly, array, &feed->targets[i], &part.strands[i]))
            return blame_array(feed, bundle, array);
        size_t count = part.strands[i].fit.count;
        REQUIRE(part.count == 0 || part.count == count,
                "input '%s' has %zu samples, but the one before it has %zu", feed->targets[i].name,
                count, part.count);
        part.count = count;
    }
    REQUIRE(part.count > 0, "none of its arrays (%s) is named for an input",
            array_names(bundle).text);
    if (bundle.count > 1 && !bundle.arrays->name) warn_of_possible_swap(assembly);
    TRY(find_labels(assembly, bundle, &part));
    feed->count += part.count;
    return APPEND(assembly->arena, feed->parts, feed->part_count, part);
}

#include "data/parts.h"

#include <math.h>
#include <stdio.h>

#include "base/numbers.h"

/* No usual normalization gives a value past the bound, and no photograph stays under it. */
enum { NORMALIZED_BOUND = 4 };

Target *feed_only_input(const Feed *feed) {
    Target *only = NULL;
    for (size_t i = 0; i < feed->input_count; i++) {
        if (feed->targets[i].may_be_absent) continue;
        if (only) return NULL;
        only = &feed->targets[i];
    }
    return only;
}

bool choose_normalization(const Feed *feed, Target *target) {
    const TareSamples *samples = feed->samples;
    target->normalization = samples->normalization.count ? samples->normalization : target->stated;
    size_t count = target->normalization.count;
    REQUIRE(count > 0,
            "the model does not state how the pixels of input '%s' are normalized; give "
            "--normalize as in training, such as -1:1, 0:1, 0:255 or imagenet",
            target->name);
    REQUIRE(count == 1 || count == target_colors(target),
            "--normalize is for %zu colours, and input '%s' %s has %zu", count, target->name,
            shape_text(&target->shape).text, target_colors(target));
    return true;
}

static bool describe_inputs(Arena *arena, const Graph *graph, const bool *may_be_absent,
                            Feed *feed) {
    feed->input_count = graph->inputs.count;
    REQUIRE(feed->input_count > 0, "the model has no input to give samples to");
    TRY(ALLOCATE(arena, feed->targets, feed->input_count));
    bool is_normalized = false;
    for (size_t i = 0; i < feed->input_count; i++) {
        Target *target = &feed->targets[i];
        TRY(target_describe(graph, i, target));
        target->may_be_absent = may_be_absent && may_be_absent[i];
        /* Damaged metadata states nothing, which matters only to those who need it. */
        if (graph->index == 0 && !tflite_input_normalization(graph->model, i, &target->stated))
            target->stated.count = 0;
        bool takes_pixels =
            !target->may_be_absent && (target->fits_image || feed->input_count == 1);
        if (takes_pixels && feed->samples->options.normalize)
            TRY(choose_normalization(feed, target));
        is_normalized |= target->normalization.count > 0;
    }
    REQUIRE(is_normalized || !feed->samples->options.normalize,
            "--normalize is for images, and no input of the model has an image's shape");
    return true;
}

static bool choose_bundle(const TareSamples *samples, const Graph *graph, Bundle *bundle) {
    const Model *model = graph->model;
    const Bundle *found = NULL;
    const char *key = NULL;
    for (size_t i = 0; !found && i < model->signature_count; i++)
        if (model->signatures[i].graph == graph)
            found = samples_bundle(samples, key = model->signatures[i].key);
    if (!found) found = samples_bundle(samples, NULL);
    if (!key && samples->given_count == 1) found = &samples->given->bundle;
    REQUIRE(samples->given_count > 0, "it holds no samples");
    REQUIRE(found, "it has samples for the signature '%s', but none for '%s'",
            samples->given->signature, key ? key : "the main graph");
    *bundle = *found;
    return true;
}

static bool assemble_given(Assembly *assembly) {
    Bundle bundle;
    return (choose_bundle(assembly->feed->samples, assembly->graph, &bundle) &&
            assemble_bundle(assembly, (SampleFile){0}, bundle)) ||
           FAIL_IN("the set of samples");
}

size_t feed_count(const Feed *feed) {
    return feed->count;
}

const Shape *feed_shape(const Feed *feed, size_t input) {
    return &feed->targets[input].shape;
}

bool feed_is_image(const Feed *feed, size_t input) {
    return feed->targets[input].channel_axis >= 0;
}

bool feed_decodes_images(const Feed *feed) {
    return !feed->parts->strands;
}

static const Part *part_of(const Feed *feed, size_t sample) {
    size_t low = 0, high = feed->part_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(feed->parts[middle].first <= sample ? &low : &high) = middle;
    }
    return &feed->parts[low];
}

SampleName feed_name(const Feed *feed, size_t sample) {
    const Part *part = part_of(feed, sample);
    SampleName name;
    if (!part->file.name)
        (void)snprintf(name.text, sizeof name.text, "sample %zu", sample);
    else if (part->first == 0 || part->count == 1)
        (void)snprintf(name.text, sizeof name.text, "sample %zu (%.250s)", sample, part->file.name);
    else
        (void)snprintf(name.text, sizeof name.text, "sample %zu (%.250s, row %zu)", sample,
                       part->file.name, sample - part->first);
    return name;
}

int32_t feed_label(const Feed *feed, size_t sample) {
    if (feed->labels) return feed->labels[sample];
    const Part *part = part_of(feed, sample);
    return part->labels ? part->labels[sample - part->first] : -1;
}

static bool read_slice(const Strand *strand, size_t row, void *to, size_t size) {
    SCOPED_ARENA(scope);
    const Array *array = &strand->array;
    Disk *reopened = NULL;
    TRY(array->disk || disk_open(&scope, array->path, &reopened));
    size_t start = array->offset + (array->entry ? array->entry->offset : 0);
    TRY(disk_read(array->disk ? array->disk : reopened, start + row * size, to, size));
    if (array->entry && checksum_add(strand->checksum, row, to))
        REQUIRE(checksum_value(strand->checksum) == array->entry->crc, CHECKSUM_MISMATCH);
    return true;
}

static bool read_strand(const Strand *strand, const Target *target, size_t row, void *to) {
    const Array *array = &strand->array;
    View view = fit_view(&strand->fit, array);
    size_t size = view_bytes(&view);
    if (!array->memory && view_is_plain(&view) && target_takes(target, view.type))
        return read_slice(strand, row, to, size);

    SCOPED_ARENA(scratch);
    const void *values = NULL;
    if (array->memory) {
        values = array->memory + (ptrdiff_t)row * array->view.strides[0];
    } else {
        void *slice = scratch_allocate(&scratch, size);
        TRY(slice && read_slice(strand, row, slice, size));
        values = slice;
    }
    if (!view_is_plain(&view)) {
        void *plain = scratch_allocate(&scratch, size);
        TRY(plain);
        view_gather(&view, values, plain);
        values = plain;
    }
    return target_convert(target, view.type, values, to);
}

static bool read_input(const Feed *feed, size_t sample, size_t input, void *to) {
    const Part *part = part_of(feed, sample);
    const Target *target = &feed->targets[input];
    if (part->strands ? !part->strands[input].is_present : target->may_be_absent)
        return target_clear(target, to);
    if (!part->strands) return picture_read(feed, part, target, to);
    return read_strand(&part->strands[input], target, sample - part->first, to);
}

bool feed_read(const Feed *feed, size_t sample, void *const *inputs) {
    for (size_t i = 0; i < feed->input_count; i++)
        TRY(read_input(feed, sample, i, inputs[i]) || FAIL_IN("%s", feed_name(feed, sample).text));
    return !feed->recording || recording_read(feed->recording, sample, inputs);
}

/* Normalizing twice leaves a nearly flat image, on which every later check would pass. */
static bool refuse_second_normalization(const Feed *feed, const Job *job, size_t input) {
    Target raw = feed->targets[input];
    float low, high;
    normalization_range(&raw.normalization, &low, &high);
    if (!raw.normalization.count || raw.channel_axis < 0 || (low == 0 && high == UINT8_MAX))
        return true;
    raw.type = TARE_FLOAT32;
    raw.normalization.count = 0;
    SCOPED_ARENA(scratch);
    size_t count = shape_elements(&raw.shape);
    float *values = NULL;
    bool has_fraction = false;
    for (size_t sample = 0; sample < feed->count; sample++) {
        const Part *part = part_of(feed, sample);
        if (!part->strands || !part->strands[input].is_present) return true;
        TRY(values || ALLOCATE(&scratch, values, count));
        TRY(read_strand(&part->strands[input], &raw, sample - part->first, values) ||
            FAIL_IN("%s", feed_name(feed, sample).text));
        for (size_t i = 0; i < count; i++) {
            if (fabsf(values[i]) > NORMALIZED_BOUND) return true;
            has_fraction |= values[i] > floorf(values[i]);
        }
        TRY(job_progress(job, "reading", sample + 1, feed->count));
    }
    REQUIRE(!has_fraction,
            "--normalize is for pixels of 0 to 255, but the samples of '%s' are fractions between "
            "-%d and %d, so they are normalized already; leave it out",
            raw.name, NORMALIZED_BOUND, NORMALIZED_BOUND);
    return true;
}

bool feed_open_with(Arena *arena, const TareSamples *samples, const Graph *graph, const Job *job,
                    const bool *may_be_absent, Feed **feed) {
    REQUIRE(samples, "this needs samples");
    TRY(ALLOCATE(arena, *feed, 1));
    (*feed)->samples = samples;
    TRY(describe_inputs(arena, graph, may_be_absent, *feed));
    Assembly assembly = {arena, job, graph, *feed, {arena, job}};
    if (!samples->path) TRY(assemble_given(&assembly));
    TRY(assemble_files(&assembly));
    for (size_t i = 0; i < (*feed)->input_count; i++)
        TRY(refuse_second_normalization(*feed, job, i));
    return true;
}

bool feed_open(Arena *arena, const TareSamples *samples, const Graph *graph, const Job *job,
               Feed **feed) {
    return feed_open_with(arena, samples, graph, job, NULL, feed);
}

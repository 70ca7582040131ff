#include "data/samples.h"

/* Hands the samples to the caller, or frees them if they could not be filled. */
static TareStatus deliver(TareSamples *created, bool succeeded, TareSamples **samples) {
    if (succeeded)
        *samples = created;
    else
        tare_samples_free(created);
    return status_of(succeeded);
}

static bool set_path(TareSamples *samples, const char *path) {
    REQUIRE(path && *path, "the path of the samples is empty");
    return (samples->path = arena_format(&samples->arena, "%s", path)) != NULL;
}

TareStatus tare_samples_from_path(const char *path, const TareSampleOptions *options,
                                  TareSamples **samples) {
    TareSamples *created = NULL;
    bool succeeded = samples_create(options, &created) && set_path(created, path);
    return deliver(created, succeeded, samples);
}

TareStatus tare_samples_from_arrays(const TareArray *arrays, size_t count,
                                    const TareSampleOptions *options, TareSamples **samples) {
    TareSamples *created = NULL;
    bool succeeded = samples_create(options, &created) && samples_borrow(created, arrays, count);
    return deliver(created, succeeded, samples);
}

TareStatus tare_samples_create(const TareSampleOptions *options, TareSamples **samples) {
    if (!samples_create(options, samples)) return status_of(false);
    (*samples)->is_appendable = true;
    return TARE_OK;
}

TareStatus tare_samples_append(TareSamples *samples, const char *signature, const TareArray *arrays,
                               size_t count) {
    return status_of(samples_append(samples, signature, arrays, count));
}

TareStatus tare_samples_set_labels(TareSamples *samples, const TareArray *labels) {
    return status_of(samples_set_labels(samples, labels));
}

void tare_samples_free(TareSamples *samples) {
    if (samples) arena_free(&samples->arena);
}

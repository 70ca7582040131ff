/* Turns the files at the samples' path into parts. */
#include "data/parts.h"

#include <string.h>

#include "base/file.h"
#include "data/labels.h"

enum { MOST_OPEN_FILES = 16 };

static const char *stem_of(Arena *arena, SampleFile file) {
    const char *dot = strrchr(file.name, '.');
    return arena_format(arena, "%.*s", (int)(dot ? (size_t)(dot - file.name) : strlen(file.name)),
                        file.name);
}

/* `scope` holds the file open. */
static bool add_arrays(Arena *arena, Arena *scope, SampleFile file, Bundle *bundle) {
    size_t first = bundle->count;
    Disk *disk = NULL;
    const char *stem = stem_of(arena, file);
    TRY(stem && disk_open(scope, file.path, &disk) && bundle_add_numpy(arena, disk, stem, bundle));
    for (size_t i = first; i < bundle->count; i++)
        bundle->arrays[i].path = file.path;
    return true;
}

static bool add_file(Assembly *assembly, SampleFile file, bool is_one_of_many) {
    SCOPED_ARENA(brief);
    Bundle bundle = {0};
    TRY(add_arrays(assembly->arena, assembly->closes_files ? &brief : assembly->arena, file,
                   &bundle));
    for (size_t i = 0; is_one_of_many && i < bundle.count; i++)
        bundle.arrays[i].first_axis = AXIS_LAST;
    return assemble_bundle(assembly, file, bundle);
}

/* A .npy file for each input, named after it. */
static bool add_together(Assembly *assembly, Listing listing) {
    const char *path = assembly->feed->samples->path;
    Bundle bundle = {0};
    REQUIRE(!assembly->closes_files,
            "%s: the model has several inputs, so give a .npy file named after each, or .npz files",
            path);
    for (size_t i = 0; i < listing.count; i++)
        TRY(add_arrays(assembly->arena, assembly->arena, listing.files[i], &bundle) ||
            FAIL_IN("%s", listing.files[i].path));
    return assemble_bundle(assembly, (SampleFile){path, path}, bundle) || FAIL_IN("%s", path);
}

/* Drops stray files, and those that hold labels. */
static bool keep_samples(const Assembly *assembly, Listing *listing, const char **labels) {
    const Feed *feed = assembly->feed;
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        SCOPED_ARENA(scratch);
        SampleFile file = listing->files[i];
        const char *stem = stem_of(&scratch, file);
        TRY(stem);
        if (file.kind != FILE_NPY && file.kind != FILE_NPZ) continue;
        if (file.kind == FILE_NPY && listing->count > 1 && is_label_name(feed, stem)) {
            if (!*labels) *labels = file.path;
        } else if (!*labels || !file_is_same(*labels, file.path)) {
            listing->files[kept++] = file;
        }
    }
    listing->count = kept;
    REQUIRE(kept > 0, "%s: the folder holds no samples: no .npy or .npz file", feed->samples->path);
    return true;
}

static size_t required_inputs(const Feed *feed) {
    size_t count = 0;
    for (size_t i = 0; i < feed->input_count; i++)
        count += !feed->targets[i].may_be_absent;
    return count;
}

static bool add_files(Assembly *assembly, Listing listing) {
    assembly->closes_files = listing.count > MOST_OPEN_FILES;
    if (listing.is_folder && listing.files->kind == FILE_NPY && required_inputs(assembly->feed) > 1)
        return add_together(assembly, listing);
    for (size_t i = 0; i < listing.count; i++) {
        TRY(job_progress(assembly->job, "listing samples", i, listing.count));
        TRY(add_file(assembly, listing.files[i], listing.count > 1) ||
            FAIL_IN("%s", listing.files[i].path));
    }
    return true;
}

static bool read_labels(Assembly *assembly, const char *path) {
    SCOPED_ARENA(scratch);
    Feed *feed = assembly->feed;
    Bundle bundle = {0};
    TRY(add_arrays(&scratch, &scratch, (SampleFile){path, path}, &bundle));
    for (size_t i = 0; i < bundle.count; i++)
        if (bundle.count == 1 || is_label_name(feed, bundle.arrays[i].name))
            return labels_from_array(assembly->arena, &bundle.arrays[i], feed->count,
                                     &feed->labels);
    return FAIL(TARE_INVALID, "it has no array of labels; name one with --label-name");
}

bool assemble_files(Assembly *assembly) {
    const TareSamples *samples = assembly->feed->samples;
    const char *labels = samples->options.labels;
    if (samples->path) {
        Listing listing;
        TRY(list_files(assembly->arena, samples->path, &listing));
        TRY(!listing.is_folder || keep_samples(assembly, &listing, &labels));
        TRY(add_files(assembly, listing));
    }
    return !labels || read_labels(assembly, labels) || FAIL_IN("the labels in %s", labels);
}

bool samples_guard_source(const TareSamples *samples, const char *path) {
    if (!samples || !file_is_same(path, path)) return true; /* there is nothing to replace */
    const char *labels = samples->options.labels;
    REQUIRE(!labels || !file_is_same(labels, path),
            "%s holds the labels; choose another path for the output", path);
    SCOPED_ARENA(scratch);
    Listing listing = {0};
    TRY(!samples->path || list_files(&scratch, samples->path, &listing));
    for (size_t i = 0; i < listing.count; i++)
        REQUIRE((listing.is_folder && listing.files[i].kind == FILE_OTHER) ||
                    !file_is_same(listing.files[i].path, path),
                "%s is among the samples; choose another path for the output", path);
    return true;
}

/* Turns the files at the samples' path into parts. */
#include "data/parts.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "data/labels.h"

enum { MOST_OPEN_FILES = 16 };

static const char *stem_of(Arena *arena, SampleFile file) {
    const char *dot = strrchr(file.name, '.');
    return arena_format(arena, "%.*s", (int)(dot ? (size_t)(dot - file.name) : strlen(file.name)),
                        file.name);
}

static bool add_raw(const Assembly *assembly, const Disk *disk, const char *stem, Bundle *bundle) {
    const Feed *feed = assembly->feed;
    REQUIRE(feed->samples->options.bin_type,
            "raw values do not say what they are; give --bin-type, such as float32 or uint8");
    const Target *target = feed_only_input(feed);
    for (size_t i = 0; !target && i < feed->input_count; i++)
        if (strcmp(feed->targets[i].name, stem) == 0) target = &feed->targets[i];
    REQUIRE(target, "the model has several inputs, and this file is named after none");
    TareType type = feed->samples->bin_type;
    size_t values = shape_elements(&target->shape), size = type_bytes(type, values);
    REQUIRE(size > 0 && disk->size % size == 0,
            "it has %zu bytes, and a sample of input '%s' %s in %s has %zu", disk->size,
            target->name, shape_text(&target->shape).text, tare_type_name(type), size);
    Array array = {stem, .view = {type, .rank = 2, .dims = {disk->size / size, values}},
                   .is_flat = true, .disk = disk};
    return view_pack(&array.view, false) &&
           APPEND(assembly->arena, bundle->arrays, bundle->count, array);
}

/* `scope` holds the file open. */
static bool add_arrays(Assembly *assembly, Arena *scope, SampleFile file, Bundle *bundle) {
    size_t first = bundle->count;
    Disk *disk = NULL;
    const char *stem = stem_of(assembly->arena, file);
    TRY(stem && disk_open(scope, file.path, &disk));
    if (file.kind == FILE_TABLE) return bundle_add_table(assembly, disk, bundle);
    TRY(file.kind == FILE_RAW ? add_raw(assembly, disk, stem, bundle)
                              : bundle_add_numpy(assembly->arena, disk, stem, bundle));
    for (size_t i = first; i < bundle->count; i++)
        bundle->arrays[i].path = file.path;
    return true;
}

static bool add_file(Assembly *assembly, SampleFile file, bool is_one_of_many) {
    SCOPED_ARENA(brief);
    Bundle bundle = {0};
    TRY(add_arrays(assembly, assembly->closes_files ? &brief : assembly->arena, file, &bundle));
    for (size_t i = 0; is_one_of_many && i < bundle.count; i++)
        bundle.arrays[i].first_axis = AXIS_LAST;
    return assemble_bundle(assembly, file, bundle);
}

/* A .npy or .bin file for each input, named after it. */
static bool add_together(Assembly *assembly, Listing listing) {
    const char *path = assembly->feed->samples->path;
    Bundle bundle = {0};
    REQUIRE(!assembly->closes_files,
            "%s: the model has several inputs, so give a .npy file named after each, or .npz files",
            path);
    for (size_t i = 0; i < listing.count; i++)
        TRY(add_arrays(assembly, assembly->arena, listing.files[i], &bundle) ||
            FAIL_IN("%s", listing.files[i].path));
    return assemble_bundle(assembly, (SampleFile){path, path}, bundle) || FAIL_IN("%s", path);
}

/* Takes the labels' file out of a folder's list. */
static bool set_labels_aside(const Feed *feed, Listing *listing, const char **labels) {
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        SCOPED_ARENA(scratch);
        SampleFile file = listing->files[i];
        const char *stem = stem_of(&scratch, file);
        TRY(stem);
        bool may_be_labels = file.kind == FILE_NPY || file.kind == FILE_TABLE;
        if (may_be_labels && listing->count > 1 && is_label_name(feed, stem)) {
            if (!*labels) *labels = file.path;
        } else if (!may_be_labels || !*labels || !file_is_same(*labels, file.path)) {
            listing->files[kept++] = file;
        }
    }
    listing->count = kept;
    return true;
}

static FileKind family_of(FileKind kind) {
    return kind == FILE_NPZ ? FILE_NPY : kind;
}

/* Keeps one family of files. Tables and raw files beside arrays or images are strays. */
static bool drop_strays(const Assembly *assembly, Listing *listing) {
    const char *path = assembly->feed->samples->path, *example[FILE_KINDS] = {0};
    for (size_t i = listing->count; i-- > 0;)
        example[family_of(listing->files[i].kind)] = listing->files[i].name;
    bool is_plain = !example[FILE_NPY] && !example[FILE_IMAGE];
    FileKind one = is_plain ? FILE_TABLE : FILE_NPY, other = is_plain ? FILE_RAW : FILE_IMAGE;
    REQUIRE(example[one] || example[other],
            "%s: the folder holds no samples: no .npy, .npz, JPEG, PNG, CSV, TSV or .bin file",
            path);
    REQUIRE(!example[one] || !example[other],
            "%s: the folder holds two kinds of samples, such as %s and %s; give one kind", path,
            example[one], example[other]);
    if (example[FILE_FOREIGN_IMAGE] && example[FILE_IMAGE])
        job_warn(assembly->job, "images that are not JPEG or PNG are left out, such as %s",
                 example[FILE_FOREIGN_IMAGE]);
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (family_of(listing->files[i].kind) == (example[one] ? one : other))
            listing->files[kept++] = listing->files[i];
    listing->count = kept;
    return true;
}

static bool add_files(Assembly *assembly, Listing listing) {
    FileKind kind = listing.files->kind;
    REQUIRE(kind != FILE_FOREIGN_IMAGE, "%s: only JPEG and PNG images are read",
            listing.files->path);
    if (kind == FILE_IMAGE) return assemble_pictures(assembly, listing);
    assembly->closes_files = listing.count > MOST_OPEN_FILES;
    if (listing.is_folder && (kind == FILE_NPY || kind == FILE_RAW) &&
        !feed_only_input(assembly->feed))
        return add_together(assembly, listing);
    for (size_t i = 0; i < listing.count; i++) {
        TRY(job_progress(assembly->job, "listing samples", i, listing.count));
        TRY(add_file(assembly, listing.files[i], listing.count > 1) ||
            FAIL_IN("%s", listing.files[i].path));
    }
    return true;
}

/* As with 10.png and 2.png. */
static bool sorts_before_smaller_number(const char *first, const char *second) {
    const char *digits = "0123456789";
    size_t start = 0;
    for (size_t i = 0; first[i] && first[i] == second[i]; i++)
        if (!strchr(digits, first[i])) start = i + 1;
    size_t length = strspn(first + start, digits), other = strspn(second + start, digits);
    return other > 0 && length > other &&
           strcmp(first + start + length, second + start + other) == 0;
}

void doubt_label_order(Assembly *assembly) {
    Feed *feed = assembly->feed;
    for (size_t i = 1; feed->labels && i < feed->part_count; i++) {
        const char *first = feed->parts[i - 1].file.name, *second = feed->parts[i].file.name;
        if (!sorts_before_smaller_number(first, second)) continue;
        job_warn(assembly->job,
                 "the labels are not used, as their order is unclear: %s sorts before %s. Pad the "
                 "numbers with zeros, or give a CSV file of names and labels",
                 first, second);
        feed->labels = NULL;
    }
}

static bool labels_in_order(Assembly *assembly, const Array *array) {
    Feed *feed = assembly->feed;
    TRY(labels_from_array(assembly->arena, array, feed->count, &feed->labels));
    doubt_label_order(assembly);
    return true;
}

static bool read_labels(Assembly *assembly, const char *path) {
    SCOPED_ARENA(scratch);
    const Feed *feed = assembly->feed;
    Bundle bundle = {0};
    Disk *disk = NULL;
    TRY(disk_open(&scratch, path, &disk));
    if (family_of(file_kind(path)) != FILE_NPY) return labels_from_table(assembly, disk);
    TRY(bundle_add_numpy(&scratch, disk, NULL, &bundle));
    for (size_t i = 0; i < bundle.count; i++)
        if (bundle.count == 1 || is_label_name(feed, bundle.arrays[i].name))
            return labels_in_order(assembly, &bundle.arrays[i]);
    return FAIL(TARE_INVALID, "it has no array of labels; name one with --label-name");
}

/* Each of several signatures may have a subfolder of its own. */
static bool choose_path(const Assembly *assembly, const char **path) {
    const Model *model = assembly->graph->model;
    *path = assembly->feed->samples->path;
    for (size_t i = 0; model->signature_count > 1 && i < model->signature_count; i++) {
        const char *key = model->signatures[i].key;
        if (model->signatures[i].graph != assembly->graph || *key == '.' || strchr(key, '/'))
            continue;
        const char *subfolder = arena_format(assembly->arena, "%s/%s/", *path, key);
        TRY(subfolder);
        if (access(subfolder, F_OK) != 0) continue;
        *path = subfolder;
        break;
    }
    return true;
}

bool assemble_files(Assembly *assembly) {
    Feed *feed = assembly->feed;
    const TareSamples *samples = feed->samples;
    const char *labels = samples->options.labels, *path = NULL;
    if (samples->path) {
        Listing listing;
        TRY(choose_path(assembly, &path) && list_files(assembly->arena, path, &listing));
        if (listing.is_folder)
            TRY(set_labels_aside(feed, &listing, &labels) && drop_strays(assembly, &listing));
        TRY(add_files(assembly, listing));
    }
    if (samples->labels) return labels_in_order(assembly, samples->labels) || FAIL_IN("the labels");
    if (labels) return read_labels(assembly, labels) || FAIL_IN("the labels in %s", labels);
    return !path || labels_from_folders(assembly);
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

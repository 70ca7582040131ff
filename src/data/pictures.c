/* Image files as samples. */
#include "data/parts.h"

#include "data/resize.h"

static bool load(Arena *arena, const char *path, Image *image) {
    Disk *disk = NULL;
    TRY(disk_open(arena, path, &disk));
    uint8_t *content = scratch_allocate(arena, disk->size);
    return content && disk_read(disk, 0, content, disk->size) &&
           image_open(arena, (Bytes){content, disk->size}, image);
}

/* A dynamic size of 1 is only a placeholder, so the first image gives the real one. */
static bool adopt_size(Target *target, const char *path) {
    SCOPED_ARENA(scratch);
    Image image = {0};
    for (int axis = target->height_axis; axis < target->height_axis + 2; axis++) {
        if (!(target->dynamic_axes >> axis & 1) || target->shape.dims[axis] > 1) continue;
        TRY(image.decoder || load(&scratch, path, &image) || FAIL_IN("%s", path));
        bool is_height = (axis == target->height_axis) != image.transposes;
        target->shape.dims[axis] = (int32_t)(is_height ? image.height : image.width);
    }
    return shape_validate(&target->shape);
}

bool assemble_pictures(Assembly *assembly, Listing listing) {
    Feed *feed = assembly->feed;
    Target *target = feed_only_input(feed);
    REQUIRE(target, "%s: images suit a model with one input; for several, give .npz files",
            feed->samples->path);
    REQUIRE(target->fits_image && shape_elements(&target->shape) > 0 &&
                shape_product(&target->shape, 0, target->shape.rank == 4) == 1,
            "%s: input '%s' is %s, which is not one image; give the samples as arrays",
            feed->samples->path, target->name, shape_text(&target->shape).text);
    const TareSampleOptions *options = &feed->samples->options;
    REQUIRE(!options->array && !options->bin_type,
            "%s: --array and --bin-type are for arrays, and these samples are images",
            feed->samples->path);
    TRY(choose_normalization(feed, target) && adopt_size(target, listing.files->path));
    for (size_t i = 0; i < listing.count; i++)
        TRY(APPEND(assembly->arena, feed->parts, feed->part_count,
                   (Part){listing.files[i], feed->count++, 1}));
    return true;
}

bool picture_read(const Feed *feed, const Part *part, const Target *target, void *to) {
    SCOPED_ARENA(scratch);
    const TareSampleOptions *options = &feed->samples->options;
    Canvas canvas = {.height = (size_t)target->shape.dims[target->height_axis],
                     .width = (size_t)target->shape.dims[target->height_axis + 1],
                     .colors = target_colors(target),
                     .is_planar = target_is_channels_first(target),
                     .order = options->colors,
                     .values = to};
    if (target->type != TARE_FLOAT32)
        TRY(canvas.values =
                scratch_allocate(&scratch, shape_elements(&target->shape) * sizeof(float)));
    Image image;
    TRY(load(&scratch, part->file.path, &image));
    return image_resize(&image, options->resize, options->crop, &canvas) &&
           target_convert(target, TARE_FLOAT32, canvas.values, to);
}

/* Labels from the folders that samples lie in. */
#include "data/parts.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

static size_t folder_size(const Part *part) {
    return strcspn(part->file.name, "/");
}

static bool starts_folder(const Part *parts, size_t index) {
    return index == 0 || strncmp(parts[index - 1].file.name, parts[index].file.name,
                                 folder_size(&parts[index]) + 1) != 0;
}

static bool has_class_count(const Graph *graph, size_t classes) {
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (MAX(shape_channels(&graph->outputs.items[i]->shape), 2) == classes) return true;
    return false;
}

/* A folder named by a number is that class. Other names count in sorted order, which is right only
 * if there is a folder for each of the model's classes. */
bool labels_from_folders(Assembly *assembly) {
    enum { MOST_DIGITS = 6 };
    Feed *feed = assembly->feed;
    size_t folders = 0;
    bool are_numbers = true;
    for (size_t i = 0; i < feed->part_count; i++) {
        const Part *part = &feed->parts[i];
        size_t size = folder_size(part);
        if (part->labels || part->file.name == part->file.path || !part->file.name[size])
            return true;
        folders += starts_folder(feed->parts, i);
        are_numbers &= size <= MOST_DIGITS && strspn(part->file.name, "0123456789") == size;
    }
    if (!are_numbers && !has_class_count(assembly->graph, folders)) return true;
    int32_t *labels = NULL, place = -1;
    TRY(ALLOCATE(assembly->arena, labels, feed->count));
    for (size_t i = 0; i < feed->part_count; i++) {
        const Part *part = &feed->parts[i];
        place += starts_folder(feed->parts, i);
        for (size_t row = 0; row < part->count; row++)
            labels[part->first + row] =
                are_numbers ? (int32_t)strtol(part->file.name, NULL, 10) : place;
    }
    feed->labels = labels;
    return true;
}

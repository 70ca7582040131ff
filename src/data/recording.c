#include "data/parts.h"

struct FeedRecording {
    Feed feed;
    Disk *disk;
    size_t *sizes; /* by input; 0 for one that the source still gives */
    size_t sample_size;
};

bool recording_create(Arena *arena, const Feed *source, const bool *overridden,
                      FeedRecording **created) {
    FeedRecording *recording = NULL;
    TRY(ALLOCATE(arena, recording, 1) && ALLOCATE(arena, recording->sizes, source->input_count));
    recording->feed = *source;
    recording->feed.recording = recording;
    for (size_t i = 0; i < source->input_count; i++) {
        const Target *target = &source->targets[i];
        if (overridden[i])
            recording->sizes[i] = type_bytes(target->type, shape_elements(&target->shape));
        recording->sample_size += recording->sizes[i];
    }
    *created = recording;
    return disk_temporary(arena, &recording->disk);
}

bool recording_add(FeedRecording *recording, void *const *inputs) {
    Disk *disk = recording->disk;
    for (size_t i = 0; i < recording->feed.input_count; i++) {
        TRY(disk_write(disk, disk->size, inputs[i], recording->sizes[i]));
        disk->size += recording->sizes[i];
    }
    return true;
}

bool recording_read(const FeedRecording *recording, size_t sample, void *const *inputs) {
    size_t offset = sample * recording->sample_size;
    for (size_t i = 0; i < recording->feed.input_count; i++) {
        TRY(disk_read(recording->disk, offset, inputs[i], recording->sizes[i]));
        offset += recording->sizes[i];
    }
    return true;
}

const Feed *recording_feed(const FeedRecording *recording) {
    return &recording->feed;
}

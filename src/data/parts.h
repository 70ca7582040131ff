/* The inside of a feed: a list of parts, each the samples of one file or one set of arrays. */
#ifndef DATA_PARTS_H
#define DATA_PARTS_H

#include "data/checksum.h"
#include "data/feed.h"
#include "data/fit.h"
#include "data/listing.h"
#include "data/samples.h"

/* One input's values in one part. */
typedef struct {
    bool is_present;
    Array array;
    Fit fit;
    Checksum *checksum; /* of a .npz entry that is read in place */
} Strand;

typedef struct {
    SampleFile file; /* without a path for arrays in memory */
    size_t first, count;
    Strand *strands;       /* by input; NULL for an image file */
    const int32_t *labels; /* or NULL */
} Part;

struct Feed {
    const TareSamples *samples;
    Target *targets; /* with the shapes that the samples give */
    size_t input_count;
    Part *parts;
    size_t part_count, count;
    const int32_t *labels; /* of all samples, in place of the parts'; or NULL */
    const FeedRecording *recording;
};

/* A feed while it is being opened. */
typedef struct {
    Arena *arena;
    const Job *job;
    const Graph *graph;
    Feed *feed;
    Spool spool;
    bool closes_files; /* there are too many to hold open */
} Assembly;

/* Fills the feed with the parts at the samples' path. */
bool assemble_files(Assembly *assembly) MUST_CHECK;

/* Matches the bundle's arrays to the inputs, and adds them as a part. */
bool assemble_bundle(Assembly *assembly, SampleFile file, Bundle bundle) MUST_CHECK;

bool assemble_pictures(Assembly *assembly, Listing listing) MUST_CHECK;
bool picture_read(const Feed *feed, const Part *part, const Target *target, void *to) MUST_CHECK;

/* Adds the file's columns to the bundle, as arrays in the spool. */
bool bundle_add_table(Assembly *assembly, const Disk *disk, Bundle *bundle) MUST_CHECK;

/* These two give the feed its labels, once it has all its parts. */
bool labels_from_table(Assembly *assembly, const Disk *disk) MUST_CHECK;
bool labels_from_folders(Assembly *assembly) MUST_CHECK;

/* For labels that go in order: drops them, with a warning, if the files' names give two orders. */
void doubt_label_order(Assembly *assembly);

/* The one input that the samples must give, or NULL if there are several. */
Target *feed_only_input(const Feed *feed);

/* The user's, else the model's; with neither, it fails. */
bool choose_normalization(const Feed *feed, Target *target) MUST_CHECK;

/* Whether an array or column of this name holds labels. */
bool is_label_name(const Feed *feed, const char *name);

/* Replaces the inputs that were recorded. */
bool recording_read(const FeedRecording *recording, size_t sample, void *const *inputs) MUST_CHECK;

#endif

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define TEXT(text) ((Bytes){(const uint8_t *)(text), sizeof(text) - 1})

static char folder[] = "tare-test-file-XXXXXX";

static int enter_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || chdir(folder);
}

static int leave_folder(void **state) {
    (void)state;
    return chdir("..") || rmdir(folder);
}

/* Empties the folder, and says how many files it held. */
static int remove_files(void) {
    DIR *entries = opendir(".");
    int count = 0;
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        count += !unlink(entry->d_name);
    if (entries) closedir(entries);
    return count;
}

static void assert_content(const char *path, const char *expected) {
    SCOPED_ARENA(arena);
    Bytes content;
    assert_true(file_read(&arena, path, &content));
    assert_int_equal(content.size, strlen(expected));
    assert_string_equal((const char *)content.data, expected);
}

static void pieces_appear_only_when_committed(void **state) {
    (void)state;
    SCOPED_ARENA(arena);
    OutputFile *output = NULL;
    assert_true(file_write("out", TEXT("old")) && output_open(&arena, "out", &output));
    assert_true(output_append(output, "abc", 3) && output_write_at(output, 0, "A", 1) &&
                output_append(output, "d", 1));
    assert_content("out", "old");
    assert_true(output_commit(output));
    assert_content("out", "Abcd");
    assert_int_equal(remove_files(), 1);
}

static void an_abandoned_output_leaves_nothing(void **state) {
    (void)state;
    Arena arena = {0};
    OutputFile *output;
    assert_true(output_open(&arena, "out", &output) && output_append(output, "abc", 3));
    arena_free(&arena);
    assert_int_equal(remove_files(), 0);
}

static void an_unwritable_path_fails_at_once(void **state) {
    (void)state;
    SCOPED_ARENA(arena);
    OutputFile *output;
    assert_false(output_open(&arena, "absent/out", &output));
    assert_non_null(strstr(tare_error_message(), "absent/out"));
    assert_false(output_open(&arena, ".", &output));
    assert_int_equal(last_error()->status, TARE_IO);
}

static void links_and_permissions_survive(void **state) {
    (void)state;
    struct stat status;
    assert_true(file_write("real", TEXT("old")) && file_write("other", TEXT("old")));
    assert_false(chmod("real", 0600) || symlink("real", "link"));
    assert_true(file_write("link", TEXT("new")));
    assert_content("real", "new");
    assert_int_equal(stat("real", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_true(file_is_same("link", "./real"));
    assert_false(file_is_same("other", "real") || file_is_same("absent", "absent"));
    assert_int_equal(remove_files(), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_appear_only_when_committed),
        cmocka_unit_test(an_abandoned_output_leaves_nothing),
        cmocka_unit_test(an_unwritable_path_fails_at_once),
        cmocka_unit_test(links_and_permissions_survive),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}

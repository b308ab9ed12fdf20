/* Machine code has no names for shared arrays, so they are made out from the addresses. */
#pragma once

#include "simulator/traffic/witness.h"

#define BANK_ROW_BYTES 128 /* a word of each of the 32 banks */

/* A site, with what the witnesses kept of it. */
struct access {
    struct sim_site *site;
    struct request_rule rule;
    /* The first witness's come first. `of_one_block` of them are from the same one. */
    ARRAY(const struct kept_request *) requests;
    size_t of_one_block;
    uint32_t low, high; /* it touched bytes from `low` up to `high` */
};

/* Every access to one array. */
struct shared_array {
    struct tile tile;
    struct access *accesses;
    size_t access_count;
    uint64_t wavefronts, conflicts; /* of the whole launch */
};

typedef ARRAY(struct shared_array) shared_arrays;

/*
 * Sorts the accesses, and divides them among arrays, as yet without rows. False when memory runs
 * out.
 */
bool arrays_find(struct access *accesses, size_t count, shared_arrays *arrays);

/* Whether two accesses are copies that unrolling made, as far as their lines can tell. */
bool accesses_are_copies(const struct access *a, const struct access *b);

/* ldmatrix or stmatrix. */
bool access_is_of_matrix(const struct access *access);

/* The likeliest length of a row, in bytes; 0 if the array seems to have none. */
uint32_t array_row_bytes(const struct shared_array *array, uint32_t block_width);

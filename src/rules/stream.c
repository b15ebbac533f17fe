/* Counts rules with maps that a card cannot hold, which lie in pinned host memory. The first blocks
 * of every map also stay on the card. The other blocks that a window needs go through two tiles,
 * one of which is filled while the other is counted. */
#include <stdlib.h>

#include "base/memory.h"
#include "device/cuda.h"
#include "rules/count.h"
#include "rules/index.h"

enum {
    BLOCK_BYTES = EA_BLOCK_ROWS / 8,
    MOST_TILE_BYTES = 64 << 20,
    LONGEST_GAP = 64 /* blocks that are copied unneeded, rather than end a tile */
};

static ea_rectangle blocks_of(const ea_row_index *index, ea_buffer to, size_t pitch, size_t first,
                              size_t end)
{
    return (ea_rectangle){.d_to = to.at,
                          .from = ea_buffer_at(index->d_maps, first * BLOCK_BYTES),
                          .to_pitch = pitch * BLOCK_BYTES,
                          .from_pitch = (size_t)index->device.block_count * BLOCK_BYTES,
                          .width = (end - first) * BLOCK_BYTES,
                          .height = index->map_count};
}

/* The index takes half of what is free, and leaves the rest for populations and strata. */
ea_status ea_stream_prepare(ea_row_index *index, ea_error *err)
{
    ea_stream *s = &index->stream;
    size_t column_bytes = index->map_count * BLOCK_BYTES, blocks = index->device.block_count;
    if (!s->d_resident.at) {
        size_t room;
        EA_TRY(ea_device_free_bytes(index->dev, &room, err));
        room = room / 2 / column_bytes;
        s->tile_blocks = ea_max(ea_min(room / 4, MOST_TILE_BYTES / column_bytes), 1);
        s->room_blocks =
            room >= blocks ? blocks : ea_max(room, 2 * s->tile_blocks + 1) - 2 * s->tile_blocks;
        EA_TRY(ea_buffer_reserve(index->dev, &s->d_resident, s->room_blocks * column_bytes,
                                 "the index", err));
        for (int i = 0; i < 2 && room < blocks; i++)
            EA_TRY(ea_buffer_reserve(index->dev, &s->d_tiles[i], s->tile_blocks * column_bytes,
                                     "the index", err));
    }
    ea_rectangle resident =
        blocks_of(index, s->d_resident, s->room_blocks, 0, ea_min(s->room_blocks, blocks));
    EA_TRY(ea_cuda_fill_tile(index->dev->cuda, 0, resident, err));
    return ea_device_wait(index->dev, err);
}

typedef struct {
    uint32_t first, end; /* over all subsets; no piece if they are equal */
} piece_span;

/* Finds which pieces lie in each block. */
static void find_pieces(const ea_window *window, piece_span *spans, size_t blocks)
{
    for (size_t b = 0; b < blocks; b++)
        spans[b] = (piece_span){0, window->host_pieces ? 0 : window->piece_count};
    for (size_t subset = 0; window->host_pieces && subset < window->subsets; subset++) {
        const ea_piece *pieces = window->host_pieces + subset * window->piece_count;
        for (uint32_t p = 0; p < window->piece_count && pieces[p].class_id != EA_NO_CLASS; p++) {
            piece_span *span = &spans[pieces[p].block];
            span->first = span->end && span->first < p ? span->first : p;
            span->end = span->end > p ? span->end : p + 1;
        }
    }
}

/* Makes a tile of the needed blocks from `first`, which must be one of them, up to `limit`. */
static ea_tile cut_tile(const piece_span *spans, size_t first, size_t limit, size_t longest_gap)
{
    ea_tile tile = {
        .first_block = (uint32_t)first, .end_block = (uint32_t)first, .first_piece = UINT32_MAX};
    for (size_t b = first; b < limit && b - tile.end_block <= longest_gap; b++)
        if (spans[b].end) {
            tile.end_block = (uint32_t)b + 1;
            tile.first_piece = (uint32_t)ea_min(tile.first_piece, spans[b].first);
            tile.end_piece = (uint32_t)ea_max(tile.end_piece, spans[b].end);
        }
    tile.first_piece -= tile.first_piece % EA_PIECE_GROUP;
    tile.end_piece = (uint32_t)ea_round_up(tile.end_piece, EA_PIECE_GROUP);
    return tile;
}

static ea_status count_tiles(ea_row_index *index, ea_count_job job, bool checks,
                             const piece_span *spans, ea_error *err)
{
    ea_stream *s = &index->stream;
    ea_cuda *cuda = index->dev->cuda;
    size_t blocks = index->device.block_count;
    for (size_t first = 0; first < blocks;
         first = spans[first].end ? job.tile.end_block : first + 1) {
        if (!spans[first].end)
            continue;
        bool resident = first < s->room_blocks;
        size_t pitch = resident ? s->room_blocks : s->tile_blocks, origin = resident ? 0 : first;
        job.tile = cut_tile(spans, first, ea_min(origin + pitch, blocks),
                            resident ? SIZE_MAX : LONGEST_GAP);
        int slot = resident ? 0 : (int)(s->tiles_filled++ % 2);
        ea_buffer buffer = resident ? s->d_resident : s->d_tiles[slot];
        if (!resident) {
            ea_rectangle rows = blocks_of(index, buffer, pitch, first, job.tile.end_block);
            EA_TRY(ea_cuda_fill_tile(cuda, slot, rows, err));
            s->bytes_filled += rows.width * rows.height;
        }
        job.index.maps = buffer.at;
        job.index.block_count = (uint32_t)pitch;
        job.tile.origin = (uint32_t)origin;
        EA_TRY(ea_count_cuda(index, &job, checks, err));
        if (!resident)
            EA_TRY(ea_cuda_release_tile(cuda, slot, err));
    }
    return EA_OK;
}

ea_status ea_stream_count(ea_row_index *index, const ea_count_job *job, bool checks, ea_error *err)
{
    piece_span *spans = ea_alloc(index->device.block_count, sizeof *spans);
    if (!spans)
        return ea_no_memory(err, "counts");
    find_pieces(&job->window, spans, index->device.block_count);
    ea_status status = count_tiles(index, *job, checks, spans, err);
    free(spans);
    return status;
}

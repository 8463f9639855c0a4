#include "ap_conv_dsp_direct.h"

#include "ap_dsp_steps.h"

#define AP_UNROLL 6

/* The assembly loads these fields in this order. */
typedef struct {
  int8_t *out[2];
  int32_t last_block; /* its first channel */
  int32_t output_zero;
  const uintptr_t *runs; /* each pixel's inputs in turn, less the words that the loop's first turn leaves out */
  uintptr_t runs_end;    /* one less if the layer is signed */
  int32_t skipped;       /* that many */
  int32_t turn_bytes;    /* of weights, in all turns for a run */
} pair;

#define AP_OUT 0
#define AP_SECOND_OUT 4
#define AP_LAST_BLOCK 8
#define AP_ZERO 12
#define AP_RUNS 16
#define AP_RUNS_END 20
#define AP_SKIPPED 24
#define AP_TURN_BYTES 28
#define AP_ENTRY 32
#define AP_CHANNEL 36
#define AP_RUN 40
#define AP_END 44 /* of the run's weights, or of the block */
#define AP_FRAME_BYTES 48

#define AP_TWO(even_a, odd_a, even_b, odd_b)                                  \
  "smlad " odd_a ", r0, r2, " odd_a "\n smlad " odd_b ", r1, r2, " odd_b "\n" \
  "sxtb16 r2, r2\n"                                                           \
  "smlad " even_a ", r0, r2, " even_a "\n smlad " even_b ", r1, r2, " even_b "\n"
#define AP_HALF_WORD(at, rotation)                                                                 \
  "ldr r0, [r3, #4 * \\word]\n ldr r1, [r6, #4 * \\word]\n ldr r2, [r7, #16 * \\word + " at "]\n"  \
  "sxtb16 r0, r0" rotation "\n sxtb16 r1, r1" rotation "\n"                                        \
  AP_TWO("r4", "r5", "r10", "r11")                                                                 \
  "ldr r2, [r7, #16 * \\word + " at " + 4]\n"                                                      \
  AP_TWO("r8", "r9", "r12", "lr")
#define AP_WORD_BYTES "112"

/* Every channel of a pair. r3 and r6 walk its runs, and r7 the stream. */
AP_ASSEMBLY(ap_dsp_direct, (const pair *job, const void *stream),
  "push {r4-r11, lr}\n"
  "ldm r0, {r2-r6, r8-r10}\n"
  AP_ENTRY_AT("r11", "3f", "r9", AP_WORD_BYTES)
  "mov r12, #0\n"
  "sub sp, #8\n push {r2-r6, r8-r12}\n"
  "mov r7, r1\n mov r0, r6\n"
  "1:\n" /* each block */
  "ldr r4, [r7]\n ldr r8, [r7, #4]\n"
  "mov r5, r4\n mov r10, r4\n mov r11, r4\n mov r9, r8\n mov r12, r8\n mov lr, r8\n"
  "2:\n" /* each run */
  "ldr r1, " AP_SLOT(AP_SKIPPED) "\n ldr r2, " AP_SLOT(AP_TURN_BYTES) "\n ldr r3, [r0]\n ldr r6, [r0, #4]\n"
  "sub r7, r7, r1, lsl #4\n add r2, r7\n adds r0, #8\n"
  "str r0, " AP_SLOT(AP_RUN) "\n str r2, " AP_SLOT(AP_END) "\n"
  AP_JUMP(AP_SLOT(AP_ENTRY), "r0")
  ".balign 4\n"
  "7:\n"
  "adds r3, #4 * " AP_TEXT(AP_UNROLL) "\n adds r6, #4 * " AP_TEXT(AP_UNROLL) "\n"
  "3:\n"
  ".irp word, 0, 1, 2, 3, 4, 5\n" AP_HALF_WORD("8", "") AP_HALF_WORD("16", ", ror #8") ".endr\n"
  "4:\n" AP_ASSERT_BYTES("3b", "4b", AP_TEXT(AP_UNROLL) " * " AP_WORD_BYTES)
  "adds r7, #16 * " AP_TEXT(AP_UNROLL) "\n"
  "ldr r0, " AP_SLOT(AP_END) "\n"
  "cmp r7, r0\n"
  "bne 7b\n"
  "ldr r0, " AP_SLOT(AP_RUN) "\n ldr r1, " AP_SLOT(AP_RUNS_END) "\n"
  "cmp r0, r1\n"
  "blo 2b\n"
  AP_PAIR_OUTPUTS(AP_SLOT(AP_ZERO))
  "ldr r1, " AP_SLOT(AP_OUT) "\n ldr r2, " AP_SLOT(AP_SECOND_OUT) "\n ldr r3, " AP_SLOT(AP_CHANNEL) "\n"
  "ldr r6, " AP_SLOT(AP_LAST_BLOCK) "\n ldr r7, " AP_SLOT(AP_END) "\n ldr r0, " AP_SLOT(AP_RUNS) "\n"
  "add r1, r3\n add r2, r3\n adds r3, #4\n adds r7, #48\n"
  AP_STORE_PAIR
  "str r3, " AP_SLOT(AP_CHANNEL) "\n"
  "subs r3, r3, r6\n"
  "bls 1b\n"
  "str r6, " AP_SLOT(AP_CHANNEL) "\n" /* an overlapping block may be left */
  "cmp r3, #4\n"
  "bne 1b\n"
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"
  "pop {r4-r11, pc}\n"
  AP_PAIR_AWAY)

static inline void set_runs(pair *job, const ap_conv_dsp_direct_params *p, int32_t count, int32_t run_bytes) {
  const uint32_t words = (uint32_t)run_bytes / 4, turns = (words + AP_UNROLL - 1) / AP_UNROLL;
  job->runs_end = (uintptr_t)(job->runs + 2 * count) - (uint32_t)p->is_signed;
  job->skipped = (int32_t)(turns * AP_UNROLL - words), job->turn_bytes = (int32_t)turns * 16 * AP_UNROLL;
}

/* A run for each tap, of windows that start in those columns. */
AP_HOT AP_APART void list_taps(const ap_call *call, const int8_t *const *rows, int32_t left, int32_t second_left,
                               uintptr_t *runs, uint32_t lead_bytes) {
  const ap_window *w = &((const ap_conv_params *)call->params)->window;
  for (int32_t y = 0; y < w->size_y; y++) {
    for (int32_t x = 0; x < w->size_x * w->dilation_x; x += w->dilation_x) {
      *runs++ = (uintptr_t)ap_conv_pixel(call, rows[y], left + x) - lead_bytes;
      *runs++ = (uintptr_t)ap_conv_pixel(call, rows[y], second_left + x) - lead_bytes;
    }
  }
}

/* A run for each kernel row of a window that starts in column `left`, copied with its padding. */
AP_HOT AP_APART void copy_window(const ap_call *call, const int8_t *const *rows, int32_t left, uintptr_t *runs,
                                 int8_t *to, uint32_t lead_bytes) {
  const ap_conv_params *p = call->params;
  const int32_t start = left * p->window.channels, row_bytes = p->window.width * p->window.channels;
  const int32_t run_bytes = p->run_depth, first = start < 0 ? -start : 0;
  const int32_t end = row_bytes - start < run_bytes ? row_bytes - start : run_bytes;
  const uint32_t zeros = *(const ap_quad *)ap_data(call, p->padding);
  for (int32_t y = 0, height = p->window.size_y; y < height; y++, runs += 2, to += run_bytes) {
    const int8_t *const row = rows[y];
    *runs = (uintptr_t)to - lead_bytes;
    for (int32_t at = 0; at < run_bytes; at += 4) {
      if (row && at >= first && at + 4 <= end) {
        *(ap_quad *)(to + at) = *(const ap_quad *)(row + (start + at));
        continue;
      }
      *(ap_quad *)(to + at) = zeros;
      for (int32_t i = at < first ? first : at; row && i < at + 4 && i < end; i++) to[i] = row[start + i];
    }
  }
}

/* Between the image's sides, each kernel row is one run. An odd last pixel is its own neighbour. */
AP_HOT int ap_conv_dsp_direct(const ap_call *call) {
  const ap_conv_dsp_direct_params *p = call->params;
  const ap_window *w = &p->conv.window;
  const void *const stream = ap_data(call, p->conv.weights);
  const int8_t *const padding = ap_data(call, p->conv.padding), *rows[AP_STACK_ROWS];
  const int32_t pixel_step = w->stride_x * w->channels;
  uintptr_t runs[AP_DIRECT_WORDS];
  int8_t *const waiting = (int8_t *)(runs + AP_DIRECT_WORDS) - p->conv.held * p->conv.out_channels;
  pair inside, edge;
  inside.last_block = edge.last_block = p->conv.out_channels - 4;
  inside.output_zero = edge.output_zero = p->conv.output_zero;
  inside.runs = edge.runs = runs;
  set_runs(&inside, p, w->size_y, p->conv.run_depth);
  set_runs(&edge, p, w->size_y * w->size_x, w->channels);
  for (int32_t unit = call->first; unit < call->end; unit++) {
    int8_t *const out = ap_row(call, 1, unit);
    ap_conv_list_rows(call, unit, 0, w->size_y, rows);
    for (int32_t column = 0, left = -w->pad_x; column < w->out_width; column += 2, left += 2 * w->stride_x) {
      const int32_t has_second = column + 1 < w->out_width;
      const int32_t second_left = left + has_second * w->stride_x;
      pair *job = &inside;
      if (column >= p->conv.first_inside && column + has_second < p->conv.end_inside) {
        for (int32_t y = 0; y < w->size_y; y++) {
          const int8_t *const row = rows[y];
          runs[2 * y] = (uintptr_t)(row ? row + left * w->channels : padding) - 4 * (uint32_t)inside.skipped;
          runs[2 * y + 1] = runs[2 * y] + (uint32_t)(row && has_second ? pixel_step : 0);
        }
      } else if (w->channels % 4) {
        int8_t *const copies = (int8_t *)(runs + 2 * w->size_y);
        const uint32_t lead_bytes = 4 * (uint32_t)inside.skipped;
        copy_window(call, rows, left, runs, copies, lead_bytes);
        copy_window(call, rows, second_left, runs + 1, copies + w->size_y * p->conv.run_depth, lead_bytes);
      } else {
        job = &edge;
        list_taps(call, rows, left, second_left, runs, 4 * (uint32_t)edge.skipped);
      }
      job->out[0] = ap_conv_place(&p->conv, out, waiting, column);
      job->out[1] = ap_conv_place(&p->conv, out, waiting, column + has_second);
      ap_dsp_direct(job, stream);
    }
    if (p->conv.held) ap_conv_release(&p->conv, out, waiting);
    if (p->settles) ap_dsp_settle(&p->conv, out, out, w->out_width * p->conv.out_channels);
  }
  return 0;
}

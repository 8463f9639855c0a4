#include "ap_layer_s16_dsp.h"

#include "ap_assembly.h"

enum { AP_STEP_INPUTS = 4, AP_STEP_BYTES = 8, AP_TURN_STEPS = 4, AP_BIAS_BYTES = 8 };

/* What the loops know of a patch. They keep its address in r12, and reach its words by these offsets. */
typedef struct {
  uint32_t lows, highs; /* the output's limits, in both halves */
  int16_t *output;
  const int16_t *output_end;
  int32_t second_output, second; /* bytes to the second pixel's outputs and inputs, or to the second block */
  const void *first, *end;       /* of a list of rows or taps */
  int32_t input_bytes, run_bytes; /* from a row to where its first turn reads, and from there to the run's end */
  int32_t lead_bytes, gap_bytes;  /* among the weights: from the bias to the first turn, and from run to run */
  int32_t trail_bytes;            /* from after the last gap to the scales */
  uint32_t entry;                 /* the steps that the first turn skips; the loops make it an address */
} ap_s16_job;

#define AP_JOB(offset) "[r12, #" #offset "]"
#define AP_LOWS AP_JOB(0)
#define AP_HIGHS AP_JOB(4)
#define AP_OUTPUT AP_JOB(8)
#define AP_OUTPUT_END AP_JOB(12)
#define AP_SECOND_OUTPUT AP_JOB(16)
#define AP_SECOND AP_JOB(20)
#define AP_FIRST AP_JOB(24)
#define AP_END AP_JOB(28)
#define AP_INPUT AP_JOB(32)
#define AP_RUN AP_JOB(36)
#define AP_LEAD AP_JOB(40)
#define AP_GAP AP_JOB(44)
#define AP_TRAIL AP_JOB(48)
#define AP_ENTRY AP_JOB(52)
#define AP_NEXT_ROW AP_SLOT(0)

/* The sums are in r8 to r11. The shift leaves its rounding bit in the carry. */
#define AP_RESCALE(sum, scale)                                              \
  "smulwt " sum ", " sum ", " scale "\n asrs " sum ", " sum ", " scale "\n" \
  "adc " sum ", " sum ", #0\n ssat " sum ", #16, " sum "\n"
#define AP_CLAMP(pair, second)                                                                  \
  "pkhbt " pair ", " pair ", " second ", lsl #16\n"                                             \
  "ssub16 " second ", " pair ", r0\n sel " pair ", " pair ", r0\n"                              \
  "ssub16 " second ", " pair ", r1\n sel " pair ", r1, " pair "\n"

/* Stores r8 and r9 at r2, and r10 and r11 at `second`. The flags are equal after the last outputs. */
#define AP_FINISH(a, b, c, d, second, bytes)                                                        \
  AP_RESCALE("r8", a) AP_RESCALE("r9", b) AP_RESCALE("r10", c) AP_RESCALE("r11", d)                 \
  "ldr r2, " AP_OUTPUT "\n ldr r0, " AP_LOWS "\n ldr r1, " AP_HIGHS "\n ldr r3, " AP_OUTPUT_END "\n" \
  second(AP_CLAMP("r8", "r9") AP_CLAMP("r10", "r11"))                                               \
  "str r8, [r2], #" bytes "\n str r2, " AP_OUTPUT "\n cmp r2, r3\n"
#define AP_BESIDE(clamps) clamps "str r10, [r2, #4]\n"
#define AP_IN_SECOND_PIXEL(clamps) "ldr r4, " AP_SECOND_OUTPUT "\n" clamps "str r10, [r2, r4]\n"

/* r5 walks the weights and r6 the inputs, up to lr. r7 walks the second pixel's inputs, or the second block. */
#define AP_PAIR_PRODUCTS(weights, turn, a, b) \
  "sxtb16 r4, " weights turn "\n smlad " a ", r4, r2, " a "\n smlad " b ", r4, r3, " b "\n"
#define AP_PAIR_STEP                                                                            \
  "ldr r0, [r5, #\\at]\n ldr r1, [r5, #\\at + 4]\n ldr r2, [r6, #\\at]\n ldr r3, [r7, #\\at]\n" \
  AP_PAIR_PRODUCTS("r0", "", "r8", "r10") AP_PAIR_PRODUCTS("r1", "", "r9", "r11")               \
  "ldr r2, [r6, #\\at + 4]\n ldr r3, [r7, #\\at + 4]\n"                                         \
  AP_PAIR_PRODUCTS("r0", ", ror #8", "r8", "r10") AP_PAIR_PRODUCTS("r1", ", ror #8", "r9", "r11")

#define AP_SINGLE_PRODUCTS(weights, sum)                            \
  "sxtb16 r4, " weights "\n smlad " sum ", r4, r2, " sum "\n"       \
  "sxtb16 r4, " weights ", ror #8\n smlad " sum ", r4, r3, " sum "\n"
#define AP_SINGLE_STEP                                                                              \
  "ldr r0, [r5, #\\at]\n ldr r1, [r5, #\\at + 4]\n ldr r2, [r6, #\\at]\n ldr r3, [r6, #\\at + 4]\n" \
  AP_SINGLE_PRODUCTS("r0", "r8") AP_SINGLE_PRODUCTS("r1", "r9")                                     \
  "ldr r0, [r7, #\\at]\n ldr r1, [r7, #\\at + 4]\n"                                                 \
  AP_SINGLE_PRODUCTS("r0", "r10") AP_SINGLE_PRODUCTS("r1", "r11")

/* `BIAS` and `FINISH` leave r5 after the first block's bias, and at the next block. r7 follows `leader`. */
#define AP_RUNS(name, BIAS, leader, STEP, step_bytes, FINISH)                                         \
  AP_ASSEMBLY(name, (ap_s16_job *job, const void *blocks),                                            \
    "push {r3-r11, lr}\n mov r12, r0\n mov r5, r1\n"                                                  \
    "ldr r0, " AP_ENTRY "\n adr r1, 3f\n movs r2, #" step_bytes "\n mla r0, r0, r2, r1\n"             \
    "adds r0, #1\n str r0, " AP_ENTRY "\n"                                                            \
    "1:\n" BIAS "ldr r0, " AP_FIRST "\n ldr r1, " AP_LEAD "\n add r5, r1\n"                           \
    "2: ldr r1, " AP_INPUT "\n ldr r2, " AP_SECOND "\n ldr r3, " AP_RUN "\n ldr r6, [r0], #4\n"       \
    "str r0, " AP_NEXT_ROW "\n add r6, r1\n add lr, r6, r3\n adds r7, " leader ", r2\n"               \
    AP_JUMP(AP_ENTRY, "r0")                                                                           \
    ".balign 4\n"                                                                                     \
    "3: .irp at, 0, 8, 16, 24\n" STEP ".endr\n"                                                       \
    "4:\n" AP_ASSERT_BYTES("3b", "4b", "4 * " step_bytes)                                             \
    "adds r5, #32\n adds r6, #32\n adds r7, #32\n cmp r6, lr\n bne 3b\n"                              \
    "ldr r0, " AP_NEXT_ROW "\n ldr r1, " AP_END "\n ldr r2, " AP_GAP "\n ldr r3, " AP_TRAIL "\n"      \
    "add r5, r2\n cmp r0, r1\n bne 2b\n"                                                              \
    "add r5, r3\n" FINISH "bne 1b\n"                                                                  \
    "pop {r3-r11, pc}")

AP_RUNS(ap_s16_pair, "ldm r5!, {r8, r9}\n mov r10, r8\n mov r11, r9\n", "r6", AP_PAIR_STEP, "60",
        "ldm r5!, {r0, r1}\n" AP_FINISH("r0", "r1", "r0", "r1", AP_IN_SECOND_PIXEL, "4"))

AP_RUNS(ap_s16_single, "ldr r7, " AP_SECOND "\n add r7, r5\n ldm r5!, {r8, r9}\n ldm r7, {r10, r11}\n", "r5",
        AP_SINGLE_STEP, "76",
        "ldr r7, " AP_SECOND "\n ldm r5, {r0, r1}\n add r5, r7\n ldm r5!, {r2, r3}\n"
        AP_FINISH("r0", "r1", "r2", "r3", AP_BESIDE, "8"))

/* r5 is at a block's first tap and r6 and r7 at its two pairs of inputs; r4 walks the list up to lr. */
#define AP_TAP(at)                                                                                             \
  "ldr r0, [r4, #" at "]\n ldr r1, [r4, #" at " + 4]\n ldr r2, [r6, r0]\n ldr r1, [r5, r1]\n ldr r3, [r7, r0]\n" \
  "sxtb16 r0, r1\n smlabb r8, r2, r0, r8\n smlatt r9, r2, r0, r9\n"                                            \
  "sxtb16 r0, r1, ror #8\n smlabb r10, r3, r0, r10\n smlatt r11, r3, r0, r11\n"

/* Three taps to a turn. */
AP_ASSEMBLY(ap_s16_depthwise, (ap_s16_job *job, const void *blocks, const int16_t *input),
  "push {r4-r11, lr}\n mov r12, r0\n mov r5, r1\n mov r6, r2\n ldr lr, " AP_END "\n"
  "ldr r0, " AP_ENTRY "\n adr r1, 3f\n movs r2, #34\n mla r0, r0, r2, r1\n adds r0, #1\n str r0, " AP_ENTRY "\n"
  "1: ldm r5!, {r8-r11}\n ldr r4, " AP_FIRST "\n ldr r1, " AP_LEAD "\n add r5, r1\n adds r7, r6, #4\n"
  AP_JUMP(AP_ENTRY, "r0")
  ".balign 4\n"
  "3:\n" AP_TAP("0") AP_TAP("8") AP_TAP("16")
  "4:\n" AP_ASSERT_BYTES("3b", "4b", "3 * 34")
  "adds r4, #24\n cmp r4, lr\n bne 3b\n"
  "ldr r0, " AP_TRAIL "\n adds r6, #8\n add r5, r0\n ldm r5!, {r0-r3}\n"
  AP_FINISH("r0", "r1", "r2", "r3", AP_BESIDE, "8")
  "bne 1b\n"
  "pop {r4-r11, pc}")

static inline void aim(ap_s16_job *job, const ap_layer_params *p, void *output) {
  job->lows = (uint16_t)p->quantization.low * 0x10001u, job->highs = (uint16_t)p->quantization.high * 0x10001u;
  job->output = output, job->output_end = job->output + p->out_channels;
}

/* An input and a pair of weights both take two bytes, so the counts of inputs are doubled for either. */
AP_HOT static void mix(const ap_patch *patch, void *output) {
  const ap_layer_params *p = patch->layer;
  const int32_t run = patch->columns * p->group_depth, row = patch->tap_step_y * p->group_depth;
  const int32_t skipped = -(run / AP_STEP_INPUTS) & (AP_TURN_STEPS - 1), early_bytes = skipped * AP_STEP_BYTES;
  ap_s16_job job;
  aim(&job, p, output);
  job.first = patch->rows, job.end = patch->rows + patch->row_count;
  job.input_bytes = 2 * patch->offset - early_bytes, job.run_bytes = 2 * run + early_bytes;
  job.lead_bytes = 2 * patch->tap * p->group_depth - early_bytes, job.gap_bytes = 2 * (row - run) - early_bytes;
  job.trail_bytes = 2 * (p->filter_size - patch->row_count * row) - job.lead_bytes;
  job.entry = (uint32_t)skipped;
  if (patch->pixels > 1) {
    job.second_output = 2 * p->out_channels, job.second = 2 * patch->pixel_step;
    ap_s16_pair(&job, patch->weights);
  } else {
    job.second = 2 * p->filter_size + 2 * AP_BIAS_BYTES;
    ap_s16_single(&job, patch->weights);
  }
}

AP_HOT static void depthwise(const ap_patch *patch, void *output) {
  const ap_layer_params *p = patch->layer;
  ap_layer_tap own[AP_LAYER_STACK_TAPS], *const taps = p->filter_size <= AP_LAYER_STACK_TAPS ? own : patch->spare;
  ap_s16_job job;
  aim(&job, p, output);
  job.end = ap_layer_list_taps(patch, sizeof(int16_t), sizeof(uint32_t), taps);
  job.entry = (uint32_t)(2 * patch->row_count * patch->columns) % 3;
  job.first = (const void *)((uintptr_t)taps - job.entry * sizeof *taps);
  job.lead_bytes = 4 * patch->tap, job.trail_bytes = 4 * p->filter_size - job.lead_bytes;
  ap_s16_depthwise(&job, patch->weights, (const int16_t *)patch->rows[0] + patch->offset);
}

AP_HOT int ap_layer_s16_dsp(const ap_call *call) {
  const ap_layer_params *p = call->params;
  return ap_layer_walk(call, sizeof(int16_t), p->form == AP_LAYER_DEPTHWISE ? depthwise : mix, mix);
}

#include "ap_scaled_rows.h"

#include "ap_assembly.h"

ap_row_inputs ap_row_inputs_of(const int8_t *inputs, int32_t depth) {
  const int8_t *last = inputs + depth - 4;
  int32_t sum = last[1] + last[3];
  for (const int8_t *word = inputs; word < last; word += 4) sum += word[1] + word[3];
  return (ap_row_inputs){inputs, 256 * 127 * (uint32_t)sum};
}

/* The frame starts with y and z of the last word of inputs, and the place from which the first turn reads. */
#define AP_SCALE 12 /* four words, then the common term and the next values */
#define AP_VALUES 32
#define AP_END 36
#define AP_ENTRY 40
#define AP_FRAME_BYTES 44

#define AP_UNROLL "8"
#define AP_STEP_BYTES "68"

/* From inputs in r4 to y there and z in r5. r12 holds -129 in each half. */
#define AP_SPLIT "sxtab16 r5, r12, r4\n eor r4, r4, r12\n"

#define AP_ROW(sum, weights) \
  "smlad " sum ", " weights ", r5, " sum "\n uxtb16 " weights ", " weights "\n smlad " sum ", " weights ", r4, " sum "\n"
#define AP_FOUR_ROWS AP_ROW("r8", "r0") AP_ROW("r9", "r1") AP_ROW("r10", "r2") AP_ROW("r11", "r3")

/* The scale is in r0 to r3, and the common term in r4. */
#define AP_TO_INT16(sum)                                                                        \
  "add " sum ", r4\n and r6, r2, " sum ", asr #31\n add r6, r1\n smmla " sum ", " sum ", r0, r6\n" \
  "asr " sum ", " sum ", r3\n ssat " sum ", #16, " sum "\n"

/* r6 walks the inputs up to lr, and r7 the blocks. The first turn is entered partway. */
AP_ASSEMBLY(ap_add_scaled_blocks,
  (const ap_scaled_rows *rows, const ap_row_inputs *inputs, const void *blocks, uint32_t *pairs, const uint32_t *end),
  "push {r4-r11, lr}\n"
  "ldr r6, " AP_SLOT(AP_SAVED_BYTES) "\n"
  "ldm r0, {r8-r12}\n"
  "mov r7, r2\n"
  "ldr r2, [r1, #4]\n"
  "ldr r1, [r1]\n"
  "sub r0, r12, #1\n"
  "bic r0, r0, #3\n"
  "add lr, r1, r0\n"
  "add r12, r1\n"
  "rsb r0, r0, #0\n"
  "and r0, r0, #4 * " AP_UNROLL " - 1\n" /* the bytes of input that the first turn skips */
  "ldr r4, [r12, #-4]\n"
  "adr r12, 2f\n"
  "movs r5, #" AP_STEP_BYTES " / 4\n"
  "mla r12, r5, r0, r12\n"
  "orr r12, r12, #1\n"
  "push {r2, r3, r6, r12}\n"
  "subs r6, r1, r0\n"
  "mvn r12, #0x00800080\n" AP_SPLIT
  "push {r4-r6, r8-r11}\n"

  "1: ldm r7!, {r0-r3, r8-r11}\n"
  "ldm sp, {r4-r6}\n" AP_FOUR_ROWS
  AP_JUMP(AP_SLOT(AP_ENTRY), "r0")
  ".balign 4\n"
  "2:\n"
  ".irp at, 0, 4, 8, 12, 16, 20, 24, 28\n"
  "ldr r4, [r6, #\\at]\n ldr r1, [r7, #4]\n ldr r2, [r7, #8]\n ldr r3, [r7, #12]\n ldr r0, [r7], #16\n"
  AP_SPLIT AP_FOUR_ROWS
  ".endr\n"
  "3:\n" AP_ASSERT_BYTES("2b", "3b", AP_UNROLL " * " AP_STEP_BYTES)
  "adds r6, #4 * " AP_UNROLL "\n"
  "cmp r6, lr\n"
  "bne 2b\n"

  "add r5, sp, #" AP_TEXT(AP_SCALE) "\n"
  "ldm r5, {r0-r5}\n"
  AP_TO_INT16("r8") AP_TO_INT16("r9") AP_TO_INT16("r10") AP_TO_INT16("r11")
  "ldr r0, [r5]\n ldr r1, [r5, #4]\n ldr r4, " AP_SLOT(AP_END) "\n"
  "pkhbt r8, r8, r9, lsl #16\n pkhbt r10, r10, r11, lsl #16\n"
  "qadd16 r0, r0, r8\n qadd16 r1, r1, r10\n"
  "stm r5!, {r0, r1}\n"
  "str r5, " AP_SLOT(AP_VALUES) "\n"
  "cmp r4, r5\n"
  "bne 1b\n"
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"
  "pop {r4-r11, pc}")

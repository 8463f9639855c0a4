/* The bytes of the file SAMPLE, standing in for a sensor. */
  .section .rodata.sample, "a"
  .global sample, sample_end
sample:
  .incbin SAMPLE
sample_end:

# Quantises the model that train.py exported, builds it into Cortex-M4 firmware and runs that under QEMU:
#
#   make run
#
# The board's files are those of ../firmware.

PLAN   := plan
BOARD  := ../firmware
CC     := arm-none-eabi-gcc
CFLAGS := -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -std=c11 -O2 -Wall -Wextra -ffunction-sections -fdata-sections

.PHONY: run clean
.DELETE_ON_ERROR:

build/firmware.elf: main.c circle.raw build/planned
	$(CC) $(CFLAGS) -I$(BOARD) -Ibuild/model -DSAMPLE='"circle.raw"' main.c $(BOARD)/board.c $(BOARD)/sample.S \
	  build/model/*.c -nostartfiles -T $(BOARD)/firmware.ld -Wl,--gc-sections -o $@

build/planned: gestures.onnx samples.npy
	$(PLAN) gestures.onnx --quantize samples.npy --int8-io --channels-last \
	  --arena 2k --cpu cortex-m4 --name model -o build/model
	@touch $@

run: build/firmware.elf
	qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -nic none \
	  -chardev stdio,id=console -semihosting-config enable=on,chardev=console -kernel $<

clean:
	$(RM) -r build

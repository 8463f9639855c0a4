# Plans a model, builds it into bare-metal firmware and runs that under QEMU:
#
#   make run
#   make run CPU=cortex-m55 ARENA=8k SAMPLE=../digit_4.raw
#   make run MODEL=mine.onnx SAMPLE=mine.raw ARENA=64k OPTIONS="--quantize samples.npy --int8-io --channels-last"
#
# The model is a classifier with int8 scores, and SAMPLE holds the bytes of one input.

MODEL   := ../digits.tflite
SAMPLE  := ../digit_7.raw
ARENA   := 16k
CPU     := cortex-m4
OPTIONS :=
BUILD   := build
PLAN    := plan

BOARD_cortex-m4  := mps2-an386
BOARD_cortex-m55 := mps3-an547
BOARD := $(or $(BOARD_$(CPU)),$(error CPU is cortex-m4 or cortex-m55, not '$(CPU)'))

CC      := arm-none-eabi-gcc
CFLAGS  := -mcpu=$(CPU) -mthumb -mfloat-abi=hard -std=c11 -O2 -Wall -Wextra -ffunction-sections -fdata-sections
CFLAGS  += -DMODEL_PROFILE_NAMES
LDFLAGS := -nostartfiles -T firmware.ld -Wl,--gc-sections -Wl,--print-memory-usage
SOURCES := main.c profile.c board.c sample.S

.PHONY: all run clean FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/firmware.elf

run: $(BUILD)/firmware.elf
	qemu-system-arm -M $(BOARD) -display none -monitor none -serial none -nic none \
	  -chardev stdio,id=console -semihosting-config enable=on,chardev=console -kernel $<

clean:
	$(RM) -r $(BUILD)

# A model that passes the budget stops the build here. Planning again removes the sources that are no longer needed.
$(BUILD)/planned: $(MODEL) $(BUILD)/plan.txt
	$(PLAN) $(MODEL) --arena $(ARENA) --cpu $(CPU) $(OPTIONS) --name model -o $(BUILD)/model
	@touch $@

# The plan decides which sources there are, so the shell lists them once they exist.
$(BUILD)/firmware.elf: $(BUILD)/planned $(SOURCES) board.h profile.h firmware.ld $(SAMPLE) $(BUILD)/compile.txt
	$(CC) $(CFLAGS) -I$(BUILD)/model -DSAMPLE='"$(SAMPLE)"' $(SOURCES) $(BUILD)/model/*.c $(LDFLAGS) -o $@

# Each of these files changes only when its settings do, so values given on the command line are prerequisites too.
SETTINGS_plan    = $(MODEL) $(ARENA) $(CPU) $(OPTIONS)
SETTINGS_compile = $(CC) $(CFLAGS) $(LDFLAGS) $(SAMPLE)

$(BUILD)/plan.txt $(BUILD)/compile.txt: $(BUILD)/%.txt: FORCE
	@mkdir -p $(@D)
	@echo '$(SETTINGS_$*)' | cmp -s - $@ || echo '$(SETTINGS_$*)' > $@
